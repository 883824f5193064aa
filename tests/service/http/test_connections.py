"""Clients that offer upgrades, stall, or do not read, on raw sockets."""

import json
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

import pytest
from helpers import ROW, http_request, metric, read_reply, serving, wait_for

from svmserve.service.settings import ServiceSettings

SMALL = http_request("/predict", {"instances": [ROW]})
LARGE = http_request("/predict", {"instances": [ROW] * 2000})
# Its reply is 20 MB, which is more than the kernel's buffers take.
LONG_REPLY = http_request("/models/hundred/predict_proba", {"instances": [[1, 2]] * 10_000})
ANSWER = (200, {"model": "churn", "version": 1, "predictions": ["no"]})

# The headers that Java's HttpClient adds by default.
JAVA_HEADERS = (
    "Connection: Upgrade, HTTP2-Settings\r\n"
    "HTTP2-Settings: AAEAAEAAAAIAAAAAAAMAAAAAAAQBAAAAAAUAAEAAAAYABgAA\r\n"
    "Upgrade: h2c\r\n"
    "User-Agent: Java-http-client/17\r\n"
)
JAVA_PROGRAM = """
import java.net.URI;
import java.net.http.*;

public class Ask {
    public static void main(String[] arguments) throws Exception {
        var body = HttpRequest.BodyPublishers.ofString(arguments[1]);
        var request = HttpRequest.newBuilder(URI.create(arguments[0])).POST(body).build();
        var reply = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
        System.out.println(reply.body());
    }
}
"""


@pytest.fixture(scope="module")
def impatient(server):
    options = ["--model", "churn", "--client-timeout", "1", "--keep-alive", "1"]
    with serving(server.store, *options) as impatient:
        impatient.headers["connection"] = "close"  # or a request could meet an idle one closing
        yield impatient


def read_to_the_end(connection):
    """How many bytes come before the server closes the connection."""
    size = 0
    with suppress(ConnectionResetError):
        while received := connection.recv(1 << 20):
            size += len(received)
    return size


def test_an_offer_of_http2_is_ignored_wherever_the_request_is_cut(server):
    request = http_request("/predict", {"instances": [ROW]}, JAVA_HEADERS)
    body_at = request.index(b"\r\n\r\n") + 4
    with server.connect() as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for cut in (0, 30, body_at - 1, body_at, body_at + 5):
            connection.sendall(request[:cut])
            server.get("/livez")  # by now the server has read that part
            connection.sendall(request[cut:])
            assert read_reply(connection) == ANSWER


def test_an_offer_of_http2_with_a_large_or_chunked_body(server):
    headers = dict(line.split(": ") for line in JAVA_HEADERS.splitlines())
    body = json.dumps({"instances": [ROW] * 9000}).encode()
    for content in (body, iter([body[:9], body[9:]])):
        reply = server.post("/predict", content=content, headers=headers)
        assert reply.json()["predictions"] == ["no"] * 9000


@pytest.mark.skipif(not shutil.which("javac"), reason="a JDK is not on PATH")
def test_javas_default_client(server, tmp_path):
    (tmp_path / "Ask.java").write_text(JAVA_PROGRAM)
    arguments = [f"{server.url}/predict", json.dumps({"instances": [ROW]})]
    output = subprocess.check_output(["java", "Ask.java", *arguments], cwd=tmp_path)
    assert json.loads(output) == ANSWER[1]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on PATH")
def test_curl_asking_for_http2(server):
    command = ["curl", "-s", "--noproxy", "*", "--http2", f"{server.url}/predict"]
    output = subprocess.check_output([*command, "-d", json.dumps({"instances": [ROW]})])
    assert json.loads(output) == ANSWER[1]


def test_a_small_reply_comes_in_one_piece_and_so_does_a_head_alone(server):
    with server.connect(http_request("/predict", {"instances": [ROW]})) as connection:
        assert b'"predictions"' in connection.recv(1 << 16)
        connection.sendall(b"HEAD /livez HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert connection.recv(1 << 16).endswith(b"\r\n\r\n")


def test_pipelined_requests_are_all_answered(server):
    last = http_request("/predict", {"instances": [ROW]}, "Connection: close\r\n")
    upgrade = http_request("/predict", {"instances": [ROW]}, JAVA_HEADERS)
    sent = (SMALL + upgrade) * 10 + LARGE + last
    with server.connect(sent) as connection, connection.makefile("rb") as replies:
        assert replies.read().count(b"HTTP/1.1 200 OK") == 22


@pytest.mark.parametrize("sent", [b"nonsense\r\n\r\n", b"CONNECT localhost:1 HTTP/1.1\r\n\r\n"])
def test_what_is_no_request_gets_the_usual_error(server, sent):
    with server.connect(sent) as connection:
        status, reply = read_reply(connection)
    assert (status, list(reply)) == (400, ["error", "details"])


def test_headers_have_a_size_limit(server):
    start = b"GET /livez HTTP/1.1\r\nX: "
    with server.connect(start.ljust(2**16 + 1, b"x")) as connection:
        assert read_reply(connection)[0] == 431


def test_every_wait_for_a_request_has_a_deadline(impatient):
    stalls = [SMALL[:20], SMALL[: SMALL.index(b"{")], SMALL[:-1], LARGE[:-1]]
    with ExitStack() as stack:
        silent = stack.enter_context(impatient.connect())
        idle = stack.enter_context(impatient.connect(SMALL))
        stalled = [stack.enter_context(impatient.connect(sent)) for sent in stalls]
        assert read_reply(idle) == ANSWER
        assert [read_reply(connection)[0] for connection in stalled] == [408] * 4
        assert [read_to_the_end(each) for each in (silent, idle, *stalled)] == [0] * 6


def test_an_idle_connection_outlasts_uvicorns_five_seconds(server):
    assert ServiceSettings().keep_alive > 60  # as long as load balancers keep theirs
    with server.connect(SMALL) as connection:
        assert read_reply(connection) == ANSWER
        time.sleep(6)
        connection.sendall(SMALL)
        assert read_reply(connection) == ANSWER


def test_a_trickle_does_not_put_off_the_deadline(impatient):
    with impatient.connect(LARGE[:1000]) as connection, pytest.raises(ConnectionError):
        for position in range(1000, 1600):
            connection.sendall(LARGE[position : position + 1])
            time.sleep(0.1)


def test_a_client_that_does_not_read_is_dropped(impatient):
    route = "/models/{model}/predict_proba"
    with impatient.connect(LONG_REPLY) as connection:
        wait_for(lambda: metric(impatient, "request_seconds_count", route=route))
        assert read_to_the_end(connection) < 15_000_000


def test_stalled_uploads_take_no_slot(server):
    with ExitStack() as stack:
        stalled = [stack.enter_context(server.connect(LARGE[:-1])) for _ in range(40)]
        assert server.ask(*[ROW] * 2000).status_code == 200
        stalled[0].sendall(LARGE[-1:])
        assert read_reply(stalled[0])[0] == 200


def test_a_reply_holds_its_slot_until_it_is_sent_or_its_client_stalls(server):
    options = ["--model", "churn", "--max-in-flight", "1"]
    with serving(server.store, *options) as narrow, narrow.connect(LONG_REPLY) as unread:
        assert unread.recv(12) == b"HTTP/1.1 200"
        assert narrow.ask(ROW).status_code == 200
        # Each refusal is followed by another try, until the stalled reply gives way.
        while (reply := narrow.ask(*[ROW] * 2000)).status_code == 503:
            assert reply.headers["retry-after"] == "1"
            time.sleep(0.2)
        assert reply.status_code == 200
        assert read_to_the_end(unread) < 15_000_000


def test_sigterm_finishes_requests_and_does_not_wait_for_stalled_clients(server):
    options = ["--model", "churn", "--client-timeout", "600"]
    with serving(server.store, *options) as ending, ExitStack() as stack:
        sent = (SMALL[:20], SMALL[:-1], LONG_REPLY, LARGE[:-1])
        half_header, stalled, unread, slow = [stack.enter_context(ending.connect(s)) for s in sent]
        assert unread.recv(12) == b"HTTP/1.1 200"
        ending.process.send_signal(signal.SIGTERM)
        assert read_to_the_end(half_header) == 0  # so the shutdown has begun
        slow.sendall(LARGE[-1:])
        assert read_reply(slow)[0] == 200
        assert read_reply(stalled)[0] == 408
        assert ending.process.wait(30) == 0
