"""A plugin that keeps a real model, which may invent addresses, to the test's own site."""

from jobs import network
from jobs.conf import conf

unconfined = network.session_for


def session_for(url):
    if (url.raw_host, url.port) not in conf.private_hosts:
        raise network.FetchError(f"{url} cannot be reached from here.")
    return unconfined(url)


network.session_for = session_for
