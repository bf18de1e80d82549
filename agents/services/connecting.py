"""Reaching a service. An operator's may be anywhere, and a user's own only on a public host."""

import socket

import aiohttp
from yarl import URL

from jobs import network
from jobs.models import Service


async def socket_to(service: Service, host: str, port: int) -> socket.socket:
    """Connect, or raise an OSError."""
    return await network.connect(URL.build(scheme="tcp", host=host, port=port), anywhere=not service.owner_id)


def session_to(service: Service, url: URL) -> aiohttp.ClientSession:
    """Return a session for requests to this URL's host and port."""
    return network.session_for(url) if service.owner_id else network.client()
