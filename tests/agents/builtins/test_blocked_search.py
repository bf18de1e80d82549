import json

import pytest
from aiohttp import web
from asgiref.sync import async_to_sync

from agents.builtins.web.search import search
from agents.tools.registry import ToolError
from jobs.conf import conf
from tests.harness.serving import Server

SILENT = [["duckduckgo", "CAPTCHA"], ["brave", "too many requests"]]


class Searxng(Server):
    async def handle(self, http):
        """The query is the answer."""
        return web.json_response(text=http.query["q"])


@pytest.mark.usefixtures("database_thread")
def test_no_results_are_an_error_only_if_engines_did_not_answer():
    def found(results, silent):
        return async_to_sync(search)(json.dumps({"results": results, "unresponsive_engines": silent}))

    with Searxng() as searxng:
        conf.search, conf.search_url = "searxng", searxng.url
        assert (found([], []), len(found([{"url": searxng.url}], SILENT))) == ([], 1)
        with pytest.raises(ToolError, match="duckduckgo: CAPTCHA; brave: too many requests"):
            found([], SILENT)
