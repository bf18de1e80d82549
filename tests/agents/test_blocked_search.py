import json

import pytest
from aiohttp import web
from asgiref.sync import async_to_sync

from agents.tools.registry import ToolError
from agents.web.searching import search
from tests.harness.serving import Server

SILENT = [["duckduckgo", "CAPTCHA"], ["brave", "too many requests"]]


class Searxng(Server):
    async def handle(self, http):
        """The query is the answer."""
        return web.json_response(text=http.query["q"])


@pytest.mark.usefixtures("database_thread")
def test_no_results_are_an_error_only_if_engines_did_not_answer(settings):
    def found(results, silent):
        return async_to_sync(search)(json.dumps({"results": results, "unresponsive_engines": silent}))

    with Searxng() as searxng:
        settings.SEARCH, settings.SEARCH_URL = "searxng", searxng.url
        assert (found([], []), len(found([{"url": searxng.url}], SILENT))) == ([], 1)
        with pytest.raises(ToolError, match="duckduckgo: CAPTCHA; brave: too many requests"):
            found([], SILENT)
