"""Following a CLI's stream of JSON lines into a transcript, and from there into the run."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator
from decimal import Decimal
from typing import Any

from agents.builtins.clis.transcript import Cli, Transcript
from jobs.accounting import allowance, budgets
from jobs.models.budget import Usage
from jobs.models.run import Run
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

MAX_LINE_LENGTH = 8_000_000
REPORT_SECONDS = 0.3


class CutOff(Exception):
    """The CLI has been ended, since it reached the limit that the message describes."""


class Reader:
    def __init__(self, cli: Cli, transcript: Transcript) -> None:
        self.cli, self.transcript = cli, transcript
        self.pieces: list[str] = []
        self.length = 0
        self.stray = ""  # the last line that was not JSON, which may be all that a CLI says of a failure

    def feed(self, text: str) -> None:
        *ends, beginning = text.split("\n")
        for end in ends:
            self._hold(end)
            self._end_line()
        self._hold(beginning)

    def close(self) -> None:
        self._end_line()
        self.transcript.end_message()

    def _hold(self, piece: str) -> None:
        self.length += len(piece)
        if self.length <= MAX_LINE_LENGTH:
            self.pieces.append(piece)
        else:
            self.pieces.clear()

    def _end_line(self) -> None:
        line, self.pieces, self.length = "".join(self.pieces).strip(), [], 0
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            self.stray = line[:500] if line and not line.startswith("{") else self.stray
            return
        if isinstance(event, dict):
            self.cli.read(self.transcript, event)
            self.transcript.note_context(line)


class Reporter:
    def __init__(self, attempt: Attempt, transcript: Transcript) -> None:
        self.attempt, self.transcript = attempt, transcript
        self.usage, self.activity = Usage(), ""
        self.spent: str | None = None  # the limit that it was cut off for

    async def keep_up(self, cutoff: asyncio.Timeout) -> None:
        """Report, until the CLI's usage has spent a budget or a ceiling. Then cut it off."""
        while not self.spent:
            await asyncio.sleep(REPORT_SECONDS)
            before = self.usage
            await self.flush()
            if self.usage != before:
                reason = await query(budgets.spent, self.attempt.run)
                self.spent = reason if self.transcript.succeeded is None else None  # or it is done anyway
        cutoff.reschedule(0)

    async def flush(self) -> None:
        now, usage = self.transcript, self.transcript.usage_so_far
        if now.unreported or (usage, now.activity) != (self.usage, self.activity):
            news = now.unreported, _difference(usage, self.usage), now.activity
            now.unreported, self.usage, self.activity = [], usage, now.activity
            allowance.note_spent(news[1].cost)
            await self.attempt.write(_store, self.attempt.run, *news)


@contextlib.asynccontextmanager
async def following(attempt: Attempt, reader: Reader) -> AsyncIterator[None]:
    """Keep storing the transcript's news on the run, and store the rest however the block ends.

    Once a limit on spending is reached, the block is cancelled, and this raises `CutOff`.
    """
    reporter, cutoff = Reporter(attempt, reader.transcript), asyncio.timeout(None)
    reporting = asyncio.create_task(reporter.keep_up(cutoff))
    try:
        async with cutoff:
            yield
    except TimeoutError:
        if not cutoff.expired():
            raise
        raise CutOff(reporter.spent) from None
    finally:
        reporting.cancel()
        reader.close()
        await reporter.flush()


def _difference(now: Usage, before: Usage) -> Usage:
    return Usage(
        now.input_tokens - before.input_tokens,
        now.output_tokens - before.output_tokens,
        now.cached_tokens - before.cached_tokens,
        None if now.cost is None else now.cost - (before.cost or Decimal(0)),
    )


def _store(run: Run, events: list[tuple[str, dict[str, Any]]], usage: Usage, activity: str) -> None:
    for type, data in events:
        run.record(type, **data)
    run.add_usage(usage)
    if activity:
        run.show_activity(activity)
