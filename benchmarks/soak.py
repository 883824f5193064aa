"""Ten minutes of full load on two workers, with a new version or a rollback every few seconds."""

import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import servers
from over_http import as_json
from sklearn.datasets import load_digits

import svmserve
from svmserve.models.store.registry import Registry

SECONDS = 600


def suite(data, folder):
    table = load_digits(as_frame=True).frame.rename(columns={"target": "label"})
    model = svmserve.train(table, name="m", store=folder / "store", C=10, gamma=0.01)
    registry = Registry(folder / "store")
    rows = table[list(model.columns)]
    small, large = (as_json(rows[:count], "name")._replace(path="/predict") for count in (1, 1000))
    with (
        servers.ours(folder, "--workers", 2, pinned=False) as (url, process),
        ThreadPoolExecutor() as pool,
    ):
        loads = [
            pool.submit(servers.wrk, url, call, folder, count, SECONDS)
            for call, count in ((small, 8), (large, 2))
        ]
        memory = []
        changes = 0
        while not loads[0].done():
            changes += 1
            if changes % 3 == 0:
                registry.rollback("m")
            else:
                alias = "production" if changes % 2 else "shadow"
                registry.promote(registry.add("m", model.model).tag, alias)
            time.sleep(3)
            workers = psutil.Process(process.pid).children()
            memory.append(sum(worker.memory_info().rss for worker in workers) / 2**20)
        requests = sum(load.result().requests for load in loads)
    fifth = len(memory) // 5
    peaks = ", ".join(f"{max(memory[at * fifth : (at + 1) * fifth]):.0f}" for at in range(5))
    note = f"{requests:,.0f} requests, none failed; {changes} changes; "
    note += f"both workers' peak in each fifth: {peaks} MB"
    yield f"| soak, {SECONDS} s | | | | {note} |"
