"""What reading a page means for its reader: it is exposed, and it is given the page's links."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urljoin

from agents.tools.registry import Call, ToolError
from agents.web.reading import NoAnswer
from jobs.addresses import addresses_in

# In Markdown, JSON and XML. Those of HTML have been made absolute already.
RELATIVE = re.compile(
    r"""\]\((?!https?:)([^()\s]{1,500})\)|"([/?][^"\s]{1,500})"|href="(?!https?:)([^"\s]{1,500})\""""
)


@contextmanager
def exposing(call: Call, url: str) -> Iterator[None]:
    """An error can quote the server too, unless it never answered or only gave a status."""
    try:
        yield
    except ToolError as error:
        if not isinstance(error, NoAnswer):
            call.expose(f"the page {url}")
        raise
    call.expose(f"the page {url}")


def links_from(text: str, url: str) -> list[str]:
    links = addresses_in([text, text.replace("\\/", "/").replace("&amp;", "&")])
    for groups in RELATIVE.findall(text):
        with suppress(ValueError):
            links.append(urljoin(url, "".join(groups)))
    return links
