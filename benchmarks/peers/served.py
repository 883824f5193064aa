"""The model and request types that the peers' servers share. PEER_* variables choose them."""

import os

import joblib
import numpy as np
import pandas as pd
from pydantic import create_model

model = joblib.load(os.environ["PEER_MODEL"])
_sample = pd.read_csv(os.environ["PEER_TABLE"], nrows=1000, keep_default_na=False, na_values=[""])
_sample = _sample.drop(columns="label")
_types = {name: str if kind.kind == "O" else float | None for name, kind in _sample.dtypes.items()}
_is_mixed = str in _types.values()

Named = create_model("Named", **{name: (kind, ...) for name, kind in _types.items()})
Positional = tuple[tuple(_types.values())] if _is_mixed else list[float]


def _with_sklearn(rows):
    data = pd.DataFrame(rows, columns=list(_types)) if _is_mixed else np.array(rows)
    return model.predict(data).tolist()


def _with_onnx():
    from tasks import onnx_session

    floats = _sample.astype({name: np.float32 for name in _types if _types[name] is not str})
    session = onnx_session(model, floats[:1] if _is_mixed else floats[:1].to_numpy(), threads=1)
    label = [session.get_outputs()[0].name]
    inputs = {name: object if kind is str else np.float32 for name, kind in _types.items()}

    def predict(rows):
        if not _is_mixed:
            return session.run(label, {"X": np.array(rows, np.float32)})[0].tolist()
        columns = zip(inputs.items(), zip(*rows, strict=True), strict=True)
        feed = {name: np.array(cells, kind).reshape(-1, 1) for (name, kind), cells in columns}
        return session.run(label, feed)[0].tolist()

    return predict


by_position = _with_onnx() if os.environ.get("PEER_ONNX") else _with_sklearn


def scores(rows):
    return model.decision_function(np.array(rows))


def by_name(rows):
    return by_position([list(vars(row).values()) for row in rows])
