"""Who may call: holders of the key, or else, unless that is turned off, this machine alone."""

import hmac
import socket
from functools import lru_cache
from ipaddress import ip_address

from ..settings import ServiceSettings
from .errors import HttpError
from .messages import Request

_FORWARDING = frozenset(
    b"forwarded x-forwarded-for x-forwarded-host x-forwarded-proto x-real-ip via".split()
)


class Guard:
    def __init__(self, settings: ServiceSettings) -> None:
        self._key = settings.api_key and settings.api_key.get_secret_value().strip().encode()
        self._is_open = settings.no_auth

    def check(self, request: Request) -> None:
        headers = request.headers
        if self._key:
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if not (hmac.compare_digest(token.strip(), self._key) and scheme.lower() == b"bearer"):
                message = "Send the API key as 'Authorization: Bearer KEY'."
                raise HttpError(401, message, www_authenticate="Bearer")
        elif not self._is_open:
            peer = (request.scope.get("client") or ("",))[0]
            if not (_FORWARDING.isdisjoint(headers) and _is_local(peer, headers.get(b"host", b""))):
                raise HttpError(
                    403,
                    "Without SVMSERVE_API_KEY, this server answers only direct calls to localhost "
                    "from its own machine: set a key, or SVMSERVE_NO_AUTH=true.",
                )


@lru_cache(maxsize=64)
def _is_local(peer: str, host: bytes) -> bool:
    """The host counts too: a web page can point its own domain at 127.0.0.1 and read replies."""
    name = host.decode("latin-1").lower()
    name = name[1:].partition("]")[0] if name.startswith("[") else name.partition(":")[0]
    try:
        address = ip_address(peer)
        if name not in ("", "localhost", socket.gethostname().lower()):
            ip_address(name)
    except ValueError:
        return False
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
