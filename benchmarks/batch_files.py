"""`svmserve score` as a whole command, against a pandas script and a pyarrow + intelex one."""

import pandas as pd
from harness import PEERS, SVMSERVE, Row, duration, python_of, time_command
from over_http import prepare


def suite(data, folder):
    magic = pd.read_csv(data / "magic" / "train.csv.gz")
    churn = pd.read_csv(data / "messy" / "Telco-Customer-Churn.csv", na_values=[" "])
    churn = churn.drop(columns="customerID").rename(columns={"Churn": "label"})
    yield from compare("magic RBF", magic, folder, C=10, gamma=0.1, scale=True)
    yield _ten_million(folder)
    yield from compare("magic linear", magic, folder, C=1, gamma=None, scale=True)
    yield from compare("Telco linear", churn, folder, C=1, gamma=None, scale=True)


def compare(title, table, folder, counts=(100, 1_000_000), **settings):
    _, rows = prepare(table, folder, **settings)
    source = folder / "in.csv"
    out = folder / "out.csv"
    for count in counts:
        rows.sample(count, replace=True, random_state=0).to_csv(source, index=False)
        ours, peak = _score(folder, source)
        answers = pd.read_csv(out).prediction
        peers = {}
        for name, peer, script in (
            ("pandas", "sklearn", "pandas"),
            ("pyarrow + intelex", "intelex", "arrow"),
        ):
            command = [python_of(peer), PEERS / f"score_with_{script}.py"]
            peers[name], _ = time_command(*command, folder / f"{peer}.joblib", source, out)
            if (pd.read_csv(out).prediction == answers).mean() < 0.97:
                raise RuntimeError(f"{name} gives other answers")
        ratios = ", ".join(f"{seconds / ours:.1f}x {name}" for name, seconds in peers.items())
        yield Row(f"score, {title}, {count:,} rows", ours, peers, f"{ratios}; peak {peak:.0f} MB")


def _score(folder, source, repeats=3):
    places = ["-o", folder / "out.csv", "--store", folder / "store"]
    return time_command(SVMSERVE, "score", "m", source, *places, repeats=repeats)


def _ten_million(folder):
    header, _, body = (folder / "in.csv").read_bytes().partition(b"\n")
    source = folder / "long.csv"
    with source.open("wb") as file:
        file.writelines([header, b"\n", *[body] * 10])
    seconds, peak = _score(folder, source, repeats=1)
    source.unlink()
    return f"| score, magic RBF, 10,000,000 rows | {duration(seconds)} | | | peak {peak:.0f} MB |"
