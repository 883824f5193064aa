"""Requests a second on one core, with validation, metrics and the API key on."""

import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import servers
from harness import Row, ask_peer, duration
from servers import Call
from sklearn.datasets import load_digits

import svmserve

PEERS = (
    "BentoML",
    "MLServer",
    "FastAPI + scikit-learn",
    "FastAPI + intelex",
    "FastAPI + ONNX Runtime",
)


def suite(data, folder):
    digits = load_digits(as_frame=True).frame.rename(columns={"target": "label"})
    churn = pd.read_csv(data / "messy" / "Telco-Customer-Churn.csv", na_values=[" "])
    churn = churn.drop(columns="customerID").rename(columns={"Churn": "label"})
    yield from compare("digits RBF", digits, folder, C=10, gamma=0.001, scale=False)
    a9a = pd.read_csv(data / "a9a" / "train.csv.gz")
    yield from compare("a9a RBF", a9a, folder, C=1, gamma=0.05, scale=False)
    yield _mixed_load("a9a RBF", a9a.drop(columns="label"), folder)
    yield from compare("Telco linear", churn, folder, C=1, gamma=None, scale=True)


def prepare(table, folder, C, gamma, scale):
    """Train the same model in svmserve and for the peers."""
    table = table.loc[:, table.nunique() > 1]
    path = folder / "table.csv"
    table.to_csv(path, index=False)
    kernel = "rbf" if gamma else "linear"
    scaling = "standard" if scale else "none"
    options = {"kernel": kernel, "C": C, "gamma": gamma, "scale": scaling}
    model = svmserve.train(path, name="m", store=folder / "store", promote=True, **options)
    for peer in ("sklearn", "intelex"):
        task = {
            "table": path,
            "out": folder / f"{peer}.joblib",
            "C": C,
            "gamma": gamma,
            "scale": scale,
        }
        ask_peer(peer, "fit_pipeline", library=peer, **task)
    return model, table.drop(columns="label").dropna()


def compare(title, table, folder, peers=PEERS, counts=(1, 1000), routes=(), **settings):
    """`routes` are measured by position, besides /predict in each form."""
    model, table = prepare(table, folder, **settings)
    forms = ("name", "position", *routes)
    loads = defaultdict(dict)
    cases = [
        (table.sample(count, replace=True, random_state=0), form)
        for count in counts
        for form in forms
    ]
    for name in peers:
        joblib = folder / f"{'intelex' if 'intelex' in name else 'sklearn'}.joblib"
        with servers.peer(name, folder, joblib, folder / "table.csv") as (url, _):
            for rows, form in cases:
                call = (_tensors if name == "MLServer" else as_json)(rows, form)
                if call and not (form in routes and "ONNX" in name):  # its scores are float32
                    loads[len(rows), form][name] = _measure(url, call, model, rows, folder)
    with servers.ours(folder) as (url, _):
        for rows, form in cases:
            call = as_json(rows, form)._replace(path=f"/{form}" if form in routes else "/predict")
            calls = {f"/{form}" if form in routes else f"by {form}": call}
            if form == "position" and len(rows) > 1 and model.model.schema.is_numeric:
                calls["as a binary tensor"] = as_binary(rows)
            for how, call in calls.items():
                load = _measure(url, call, model, rows, folder)
                theirs = loads[len(rows), form]
                lowest = min(found.p99 for found in theirs.values())
                note = (
                    f"{1 / load.seconds:,.0f}/s; p99 {duration(load.p99)}, peers {duration(lowest)}"
                )
                unit = "row" if len(rows) == 1 else "rows"
                case = f"HTTP, {title}, {len(rows):,} {unit} {how}"
                yield Row(
                    case, load.seconds, {name: each.seconds for name, each in theirs.items()}, note
                )


def _mixed_load(title, table, folder):
    """One client's single rows, while another sends a thousand at a time."""
    large, small = (as_json(table[:count], "name")._replace(path="/predict") for count in (1000, 1))
    with servers.ours(folder) as (url, _), ThreadPoolExecutor() as pool:
        background = pool.submit(servers.wrk, url, large, folder, 1, seconds=6)
        load = servers.wrk(url, small, folder, 1, seconds=5)
        rate = 1 / background.result().seconds
    note = f"p99 {duration(load.p99)}, beside {rate:.0f} requests of 1,000 rows a second"
    return f"| HTTP, {title}, 1 row under load | {duration(load.seconds)} | | | {note} |"


def as_binary(rows):
    content = rows.to_numpy(float).tobytes()
    tensor = {
        "name": "x",
        "shape": rows.shape,
        "datatype": "FP64",
        "parameters": {"binary_data_size": len(content)},
    }
    head = json.dumps({"inputs": [tensor], "outputs": [{"name": "predict"}]}).encode()
    return Call(
        "/v2/models/m/infer", head + content, (("Inference-Header-Content-Length", str(len(head))),)
    )


def as_json(rows, form):
    instances = rows.to_json(orient="records" if form == "name" else "values")
    return Call(f"/{form}", b'{"instances":%b}' % instances.encode())


def _tensors(rows, form):
    """MLServer's JSON: a tensor for each column, or one matrix if the columns are all numbers."""
    is_text = {name: kind.kind == "O" for name, kind in rows.dtypes.items()}
    if form == "name":
        text = {"datatype": "BYTES", "parameters": {"content_type": "str"}}
        inputs = [
            {"name": name, "shape": [len(rows), 1], "data": rows[name].tolist()}
            | (text if is_text[name] else {"datatype": "FP64"})
            for name in rows
        ]
    elif any(is_text.values()):
        return None
    else:
        data = rows.to_numpy().ravel().tolist()
        inputs = [{"name": "X", "shape": rows.shape, "datatype": "FP64", "data": data}]
    body = {"inputs": inputs, "parameters": {"content_type": "pd" if form == "name" else "np"}}
    return Call("/v2/models/m/infer", json.dumps(body, separators=(",", ":")).encode())


def _measure(url, call, model, rows, folder):
    """Check that the server gives the model's answers, which also warms it, and then load it."""
    reply = call.send(url).json()
    answers = reply["outputs"][0]["data"] if "outputs" in reply else reply.get("predictions")
    if answers and (model.predict(rows) == answers).mean() < 0.95:
        raise RuntimeError(f"{url}{call.path} gives other answers than the model")
    return servers.wrk(url, call, folder, connections=8 if len(rows) == 1 else 2, seconds=2)
