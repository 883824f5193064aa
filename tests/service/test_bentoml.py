"""What BentoML's users expect: its client, its settings, and `depends`."""

import gc
import json
import sys

import bentoml
import pytest
from helpers import ROW, serving, wait_for
from pydantic import ValidationError

from svmserve.service.settings import ServiceSettings

ORIGIN = "https://app.example.com"

DEPENDENT_SERVICE = """
import bentoml
from svmserve.service.app import SvmService


@bentoml.service
class Shop:
    svm = bentoml.depends(SvmService)

    @bentoml.api
    def risk(self, customer: dict) -> str:
        try:
            return self.svm.predict(instances=[customer], model="churn")["predictions"][0]
        except bentoml.exceptions.BentoMLException as error:
            return str(error)
"""

# The in-memory exporter would keep its spans in the worker, so they are printed as well.
TRACED_SERVICE = """
from bentoml.container import BentoMLContainer
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from svmserve.service.app import SvmService

SvmService.inject_config()
printer = SimpleSpanProcessor(ConsoleSpanExporter())
BentoMLContainer.tracer_provider.get().add_span_processor(printer)
"""


def bentoml_serve(target):
    return (sys.executable, "-m", "bentoml", "serve", target, "--host", "127.0.0.1")


def preflight(server, origin):
    headers = {
        "origin": origin,
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization,content-type",
    }
    return server.options("/predict", headers=headers)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
def test_bentomls_client(server):
    with bentoml.SyncHTTPClient(server.url) as client:
        assert client.is_ready()
        assert client.predict(instances=[ROW]) == server.ask(ROW).json()
        reply = client.decision_scores(instances=[[0, 1, 2, 3]], model="three", pairwise=True)
        assert len(reply["pair_margins"][0]) == 3
        reply = client.predict(instances=[[0, 1, 2, 3]], model="wary", top_k=2, ids=["a"])
        assert (len(reply["top_classes"][0]), len(reply["unsure"]), reply["ids"]) == (2, 1, ["a"])
    del client
    gc.collect()  # the client leaves a temporary folder to the collector, which warns


def test_no_origin_is_allowed_by_default(server):
    assert "access-control-allow-origin" not in preflight(server, ORIGIN).headers


def test_an_origin_that_could_never_match_is_refused():
    with pytest.raises(ValidationError, match="is no origin"):
        ServiceSettings(cors=f"{ORIGIN}/")


def test_cors_and_tracing_are_in_force_on_the_scoring_routes(churn, store, tmp_path):
    (tmp_path / "traced.py").write_text(TRACED_SERVICE)
    other = "https://other.example.com"
    settings = {
        "tracing": {"exporter_type": "in_memory", "sample_rate": 1.0},
        "http": {"cors": {"enabled": True, "access_control_allow_origins": other}},
    }
    env = {
        "BENTOML_CONFIG_OVERRIDES": json.dumps({"services": {"svmserve": settings}}),
        "SVMSERVE_CORS": ORIGIN,
        "SVMSERVE_API_KEY": "secret",
    }
    with serving(store, command=bentoml_serve("traced:SvmService"), cwd=tmp_path, **env) as server:
        for origin in (ORIGIN, other):
            assert preflight(server, origin).headers["access-control-allow-origin"] == origin
        assert preflight(server, "https://stranger.example.com").status_code == 400

        trace = "0af7651916cd43dd8448eb211c80319c"
        server.headers.update({"origin": ORIGIN, "traceparent": f"00-{trace}-b7ad6b7169203331-01"})
        assert server.ask(ROW).status_code == 401
        server.headers["authorization"] = "Bearer secret"
        reply = server.ask(ROW)
        assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, ORIGIN)
        wait_for(lambda: trace in server.log.read_text())
        assert "POST /predict" in server.log.read_text()


def test_a_service_may_depend_on_this_one(churn, store, tmp_path):
    (tmp_path / "shop.py").write_text(DEPENDENT_SERVICE)
    with serving(store, command=bentoml_serve("shop:Shop"), cwd=tmp_path) as shop:
        assert shop.post("/risk", json={"customer": ROW}).text == "no"
        assert (
            "row 0, column 'age'" in shop.post("/risk", json={"customer": ROW | {"age": "x"}}).text
        )
