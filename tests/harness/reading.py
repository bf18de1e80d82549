"""Calling the tools that read, in the test's own process."""

import asyncio
import uuid
from types import SimpleNamespace
from unittest.mock import AsyncMock

from agents.catalog import TOOLS
from agents.tools.registry import Call
from agents.tools.toolbox import Toolbox
from jobs.files.workspace import Workspace


class Reader:
    """Stands where a run does."""

    def __init__(self, kind="agent", room=29_500, **input):
        self.run = SimpleNamespace(pk=uuid.uuid4(), kind=kind, input=input, dry_run=False)
        self.files = Workspace(uuid.uuid4())
        attempt, conversation = (
            SimpleNamespace(run=self.run, commit=AsyncMock()),
            SimpleNamespace(files=self.files, loaded={}),
        )
        self.call = Call(attempt, conversation, "1.0", Toolbox([TOOLS["web_fetch"]]), room)

    @classmethod
    def of(cls, pdf, **options):
        reader = cls("pdf", path="file.pdf", **options)
        reader.files.write("file.pdf", pdf)
        return reader

    def use(self, tool, **arguments):
        return asyncio.run(TOOLS[tool].function(self.call, **TOOLS[tool].parse(arguments)))
