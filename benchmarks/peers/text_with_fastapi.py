"""A text pipeline behind FastAPI, on the event loop and with no metrics or log."""

import os

import joblib
from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()
model = joblib.load(os.environ["PEER_MODEL"])


class Row(BaseModel):
    text: str


class Request(BaseModel):
    instances: list[Row]


@app.post("/predict")
async def predict(request: Request) -> dict[str, list]:
    return {"predictions": model.predict([row.text for row in request.instances]).tolist()}
