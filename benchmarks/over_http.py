"""Requests a second on one core, with validation, metrics and the API key on."""

import json
from collections import defaultdict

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
CONNECTIONS = {1: 8, 1000: 2}  # by rows in a request


def suite(data, folder):
    digits = load_digits(as_frame=True).frame.rename(columns={"target": "label"})
    churn = pd.read_csv(data / "messy" / "Telco-Customer-Churn.csv", na_values=[" "])
    churn = churn.drop(columns="customerID").rename(columns={"Churn": "label"})
    yield from compare("digits RBF", digits, folder, C=10, gamma=0.001, scale=False)
    a9a = pd.read_csv(data / "a9a" / "train.csv.gz")
    yield from compare("a9a RBF", a9a, folder, C=1, gamma=0.05, scale=False)
    yield from compare("Telco linear", churn, folder, C=1, gamma=None, scale=True)


def prepare(table, folder, C, gamma, scale):
    """Train the same model in svmserve and for the peers."""
    table = table.loc[:, table.nunique() > 1]
    table.to_csv(path := folder / "table.csv", index=False)
    kernel, scaling = "rbf" if gamma else "linear", "standard" if scale else "none"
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


def compare(title, table, folder, peers=PEERS, **settings):
    model, rows = prepare(table, folder, **settings)
    cases = [(count, form) for count in CONNECTIONS for form in ("name", "position")]
    loads = defaultdict(dict)
    for name in peers:
        joblib = folder / f"{'intelex' if 'intelex' in name else 'sklearn'}.joblib"
        with servers.peer(name, folder, joblib, folder / "table.csv") as (url, _):
            for count, form in cases:
                if call := (_tensors if name == "MLServer" else as_json)(rows[:count], form):
                    loads[count, form][name] = _measure(url, call, model, rows[:count], folder)
    with servers.ours(folder) as (url, _):
        for count, form in cases:
            call = as_json(rows[:count], form)._replace(path="/predict")
            load, theirs = _measure(url, call, model, rows[:count], folder), loads[count, form]
            lowest = min(found.p99 for found in theirs.values())
            note = f"{1 / load.seconds:,.0f}/s; p99 {duration(load.p99)}, peers {duration(lowest)}"
            case = f"{title}, {count:,} row{'s' * (count > 1)} by {form}"
            yield Row(
                case, load.seconds, {name: found.seconds for name, found in theirs.items()}, note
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
    reply = call.send(url)
    answers = reply.json().get("predictions") or reply.json()["outputs"][0]["data"]
    if (model.predict(rows) == answers).mean() < 0.97:
        raise RuntimeError(f"{url}{call.path} gives other answers than the model")
    return servers.wrk(url, call, folder, CONNECTIONS[len(rows)], seconds=2)
