"""A plugin that keeps a real model, which may invent addresses, to the test's own site."""

from django.conf import settings

from jobs import fetching

unconfined = fetching.session_for


def session_for(url):
    if (url.raw_host, url.port) not in settings.PRIVATE_HOSTS:
        raise fetching.FetchError(f"{url} cannot be reached from here.")
    return unconfined(url)


fetching.session_for = session_for
