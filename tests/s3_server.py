"""A real S3 server on loopback: moto's, in a process of its own."""

import socket
import subprocess
import sys
from contextlib import contextmanager

from helpers import free_port, wait_for


def s3_environment(endpoint):
    """The variables that point every S3 client at `endpoint`, and at nothing else."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": "/dev/null",
        "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
    }


# One request at a time: moto checks a write's condition and then writes, without a lock.
_SERVE = """
import sys
from moto.server import create_backend_app
from werkzeug.serving import make_server
make_server("127.0.0.1", int(sys.argv[1]), create_backend_app("s3")).serve_forever()
"""


@contextmanager
def running_s3():
    """Yields the endpoint and the process, which SIGSTOP and SIGCONT turn into an outage."""
    port = free_port()
    command = [sys.executable, "-c", _SERVE, str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:

        def is_up():
            assert process.poll() is None, "moto's server ended"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_for(is_up)
            yield f"http://127.0.0.1:{port}", process
        finally:
            process.kill()
