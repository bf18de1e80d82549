"""HTTP to addresses that a user or a model has chosen, which must not lead into the operator's network."""

import contextlib
import ipaddress
import socket

import aiohttp
from django.conf import settings
from django.core.exceptions import ValidationError
from yarl import URL

NAT64 = ipaddress.ip_network("64:ff9b::/96")
GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")


class PrivateHost(OSError):
    pass


def is_public(host: str) -> bool:
    address = ipaddress.ip_address(host)
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(str(inner))
        if address not in GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast


def validate_url(address: str) -> None:
    """Django's URLValidator refuses a host with no dots, such as a container's name."""
    try:
        url = URL(address)
        valid = url.scheme in ("http", "https") and url.host and url.port
    except ValueError:
        valid = False
    if not valid or any(character.isspace() for character in address):
        raise ValidationError("Give an http or https address.")
    if url.user or url.password:
        raise ValidationError("Leave logins out of the address: it is not kept secret.")


def validate_public_url(address: str) -> None:
    """Says early what can be told without DNS. `session_for` has the last word."""
    validate_url(address)
    url = URL(address)
    with contextlib.suppress(ValueError):
        if (url.raw_host, url.port) not in settings.PRIVATE_HOSTS and not is_public(url.raw_host or ""):
            raise ValidationError(
                f"{url.host}:{url.port} is not public, nor listed in NIGHTCREW_PRIVATE_HOSTS."
            )


def session_for(url: URL) -> aiohttp.ClientSession:
    """A session for one request to this URL. Follow a redirect with a new one."""
    listed = (url.raw_host, url.port) in settings.PRIVATE_HOSTS
    # The check is made where the socket is, so neither a literal address nor a changing DNS answer evades it.
    connector = aiohttp.TCPConnector(socket_factory=None if listed else _public_socket)
    return aiohttp.ClientSession(connector=connector, headers={"User-Agent": "Nightcrew"})


def _public_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    family, kind, protocol, _, (host, port, *_) = address
    if not is_public(str(host)) and (host, port) not in settings.PRIVATE_HOSTS:
        raise PrivateHost(0, "it is not a public address, and not listed in NIGHTCREW_PRIVATE_HOSTS")
    return socket.socket(family, kind, protocol)
