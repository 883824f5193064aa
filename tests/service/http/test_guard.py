"""Who may call."""

import pytest
from helpers import ROW, serving
from pydantic import SecretStr

from svmserve.service.http.errors import HttpError
from svmserve.service.http.guard import Guard
from svmserve.service.settings import ServiceSettings


@pytest.mark.parametrize(
    ("settings", "peer", "headers", "status"),
    [
        ({}, "127.0.0.1", {"host": "localhost:3000"}, 200),
        ({}, "::1", {"host": "[::1]:3000"}, 200),
        ({}, "192.0.2.1", {"host": "localhost"}, 403),
        ({}, "127.0.0.1", {"forwarded": "for=192.0.2.1"}, 403),
        ({}, "127.0.0.1", {"host": "rebound.example"}, 403),
        ({"no_auth": True}, "192.0.2.1", {"x-real-ip": "192.0.2.2"}, 200),
        ({"no_auth": True, "api_key": SecretStr("k")}, "127.0.0.1", {}, 401),
        ({"api_key": SecretStr("k\n")}, "192.0.2.1", {"authorization": "bearer k"}, 200),
        ({"api_key": SecretStr("k")}, "127.0.0.1", {"authorization": "Bearer é"}, 401),
    ],
)
def test_who_may_call(settings, peer, headers, status):
    raw_headers = {name.encode(): value.encode() for name, value in headers.items()}
    try:
        Guard(ServiceSettings(**settings)).check(raw_headers, (peer, 1))
    except HttpError as error:
        assert error.status == status
    else:
        assert status == 200


def test_with_a_key_only_health_and_the_consoles_files_are_open(churn, store):
    with serving(store, "--no-auth", SVMSERVE_API_KEY="secret") as server:
        for path in ("/livez", "/readyz", "/v2/health/live", "/v2/health/ready", "/"):
            assert server.get(path).status_code == 200
        for path in (
            "/models",
            "/status",
            "/metrics",
            "/docs.json",
            "/schema.json",
            "/v2",
            "/predict",
            "/x",
        ):
            assert server.get(path).status_code == 401
        server.headers["authorization"] = "Bearer secret"
        assert server.ask(ROW).status_code == 200
        assert "secret" not in server.log.read_text()
