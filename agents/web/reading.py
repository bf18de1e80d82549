"""From a download to a title and text."""

import asyncio
import contextlib
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE
from pathlib import Path

from agents.tools.registry import ToolError
from jobs.fetching import Download

EXTRACTOR = Path(__file__).with_name("extractor.py")
BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")

_extractors = asyncio.Semaphore(os.cpu_count() or 1)


async def read(download: Download) -> tuple[str, str]:
    start = download.body[:1024]
    if start.startswith(b"%PDF-") or (b"\0" in start and not start.startswith(BYTE_ORDER_MARKS)):
        raise ToolError(f"{download.url} is not text ({download.content_type}).")
    is_html = "html" in download.content_type or start.lstrip().lower().startswith(
        (b"<!doctype html", b"<html")
    )
    title, text = await _extract(download) if is_html else ("", _decode(download))
    if not text.strip():
        raise ToolError(f"{download.url} has no readable text. It may need JavaScript.")
    return title, text


def _decode(download: Download) -> str:
    usual = "utf-16" if download.body.startswith(BYTE_ORDER_MARKS) else "utf-8-sig"
    try:
        return download.body.decode(download.charset or usual, "replace")
    except LookupError:
        return download.body.decode(usual, "replace")


async def _extract(download: Download) -> tuple[str, str]:
    """In a process of its own, since a hostile page can take any amount of CPU and memory."""
    command = [sys.executable, "-I", str(EXTRACTOR), download.url, download.charset or ""]
    async with _extractors:
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env={}
        )
        try:
            output, _ = await process.communicate(download.body)
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode:
        raise ToolError(f"{download.url} is too large or too tangled to read.")
    title, text = json.loads(output)
    return title, text
