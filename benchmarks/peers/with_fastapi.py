"""FastAPI at its quickest: on the event loop, with a typed reply, and with no metrics or log."""

import served
from fastapi import FastAPI
from pydantic import BaseModel
from scipy.special import expit, softmax

app = FastAPI()


class Named(BaseModel):
    instances: list[served.Named]


class Positional(BaseModel):
    instances: list[served.Positional]


@app.post("/name")
async def by_name(request: Named) -> dict[str, list]:
    return {"predictions": served.by_name(request.instances)}


@app.post("/position")
async def by_position(request: Positional) -> dict[str, list]:
    return {"predictions": served.by_position(request.instances)}


@app.post("/decision_scores")
async def decision_scores(request: Positional) -> dict[str, list]:
    return {"scores": served.scores(request.instances).tolist()}


@app.post("/predict_proba")
async def predict_proba(request: Positional) -> dict[str, list]:
    scores = served.scores(request.instances)
    return {
        "probabilities": (softmax(scores, axis=1) if scores.ndim > 1 else expit(scores)).tolist()
    }
