"""Who may call: holders of the key, or else, unless that is turned off, this machine alone."""

import hmac
import socket
from collections.abc import Mapping
from functools import lru_cache
from ipaddress import IPv6Address, ip_address

from ..settings import ServiceSettings
from .errors import HttpError

_FORWARDING_HEADERS = frozenset(
    b"forwarded x-forwarded-for x-forwarded-host x-forwarded-proto x-real-ip via".split()
)


class Guard:
    def __init__(self, settings: ServiceSettings) -> None:
        self._key = b""
        if settings.api_key:
            self._key = settings.api_key.get_secret_value().strip().encode()
        self._is_open = settings.no_auth

    def check(self, headers: Mapping[bytes, bytes], peer: tuple[str, int] | None) -> None:
        """`headers` have lower-case names, and `peer` is the caller's address and port."""
        if self._key:
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if not hmac.compare_digest(token.strip(), self._key) or scheme.lower() != b"bearer":
                challenge = [(b"www-authenticate", b"Bearer")]
                raise HttpError(401, "Send the API key as 'Authorization: Bearer KEY'.", challenge)
        elif not self._is_open and not _is_direct_and_local(headers, peer):
            raise HttpError(
                403,
                "Without SVMSERVE_API_KEY, this server answers only direct calls to localhost "
                "from its own machine: set a key, or SVMSERVE_NO_AUTH=true.",
            )


def _is_direct_and_local(headers: Mapping[bytes, bytes], peer: tuple[str, int] | None) -> bool:
    if peer is None or not _FORWARDING_HEADERS.isdisjoint(headers):
        return False
    return _is_loopback(peer[0]) and _names_this_machine(headers.get(b"host", b""))


@lru_cache(maxsize=64)
def _is_loopback(peer: str) -> bool:
    try:
        address = ip_address(peer)
    except ValueError:
        return False
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped.is_loopback
    return address.is_loopback


@lru_cache(maxsize=64)
def _names_this_machine(host_header: bytes) -> bool:
    """A web page can point its own domain at 127.0.0.1 and read the replies, so names count."""
    host = host_header.decode("latin-1").lower()
    if host.startswith("["):
        name = host[1:].partition("]")[0]
    else:
        name = host.partition(":")[0]
    if name in ("", "localhost", socket.gethostname().lower()):
        return True
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
