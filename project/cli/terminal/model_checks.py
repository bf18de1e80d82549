"""What `doctor --models` looks at: each connection's models, tried for real."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from agents import catalog
from agents.llm.prices import cost_of
from agents.llm.providers import http
from agents.llm.providers.errors import ProviderError
from agents.llm.selection import HOW_TO_CONNECT, Choice, choose_model
from agents.llm.trial import Trial
from agents.llm.types import Endpoint
from agents.models import Agent, Connection
from jobs.models.budget import Usage
from jobs.outcomes import Failed
from jobs.text.money import in_dollars
from project.cli.terminal.checks import FAILED, OK, WARNING, Finding

SMALL_CONTEXT = 8192


def model_findings() -> Iterator[Finding]:
    """Try every model that a role or an agent uses, and the default of each connection that none uses."""
    choices = [Choice(role) for role in catalog.roles()]
    for agent in Agent.objects.select_related("connection", "fallback_connection").order_by("pk"):
        own = Choice("default", agent.model, agent.fallback, agent.tuning)
        choices += [each for each in (own, own.fallen_back()) if each.model]
    endpoints: dict[str, Endpoint] = {}
    for choice in choices:
        with suppress(Failed):  # plain `doctor` explains these
            endpoint = choose_model(choice)
            endpoints.setdefault(str(endpoint), endpoint)
    if not (connections := Connection.objects.with_environment().order_by("name")):
        yield Finding("model", FAILED, f"No model is set up. {HOW_TO_CONNECT}")
    for connection in connections:
        try:
            used = [each for each in endpoints.values() if each.connection == connection.name]
            for endpoint in used or [choose_model(Choice("default", connection.name))]:
                yield from asyncio.run(_try(endpoint))
        except Failed as failure:
            yield Finding("model", FAILED, str(failure))


async def _try(endpoint: Endpoint) -> list[Finding]:
    trial = Trial(endpoint)
    try:
        async with http.session():  # which would otherwise outlive this loop
            await trial.run()
    except ProviderError as error:
        return [Finding("model", FAILED, f"{trial.endpoint} at {endpoint.url}: {error}")]
    checks = {"protocol": _protocol, "context": _context, "tools": _tools, "caching": _caching}
    checks |= {"vision": _vision, "price": _price}
    heading = Finding("model", OK, f"{trial.endpoint} at {endpoint.url}")
    return [heading, *(Finding(name, *check(trial)) for name, check in checks.items())]


def _protocol(trial: Trial) -> tuple[str, str]:
    server = f", on {trial.endpoint.server}" if trial.endpoint.server else ""
    quirks = sorted(trial.quirks.keys() - {"no_vision", "bad_image"})
    return OK, f"{trial.protocol}{server}" + (
        f". It needs these changes: {', '.join(quirks)}" if quirks else ""
    )


def _context(trial: Trial) -> tuple[str, str]:
    endpoint, used = trial.endpoint, f"A request may hold {trial.endpoint.room:,}."
    if endpoint.tuning.context_tokens:
        return OK, f"{endpoint.room:,} tokens, by context_tokens."
    if not endpoint.context:
        return (
            WARNING,
            f"Neither the server nor the price list gives it. {used} Set context_tokens if that is wrong.",
        )
    found = f"{endpoint.context:,} tokens, by {endpoint.context_source}."
    if endpoint.context < SMALL_CONTEXT:
        return WARNING, f"{found} That is little for an agent: see docs/models.md#context."
    return OK, found if endpoint.room == endpoint.context else f"{found} {used}"


def _tools(trial: Trial) -> tuple[str, str]:
    if not trial.calls_tools:
        return FAILED, "It did not call the tool that it was asked to. Agents need a model that does."
    if not trial.reads_results:
        return (
            WARNING,
            "It called the tool, and the second turn was accepted, but it did not report the result.",
        )
    return OK, "It called the tool, and reported the result in a second turn."


def _caching(trial: Trial) -> tuple[str, str]:
    if trial.cache_hit_rate:
        return OK, f"{trial.cache_hit_rate:.0%} of the second request was read from the cache."
    return WARNING, "The server reported no cached tokens in the second request."


def _vision(trial: Trial) -> tuple[str, str]:
    return (
        (OK, "It named a picture's colour.")
        if trial.sees
        else (WARNING, "It could not name a picture's colour.")
    )


def _price(trial: Trial) -> tuple[str, str]:
    rates = [cost_of(usage, trial.endpoint) for usage in (Usage(1000), Usage(0, 1000))]
    spent = "" if trial.cost is None else f" This test cost {in_dollars(trial.cost)}."
    if rates[0] is None or rates[1] is None:
        return (
            WARNING,
            f"Not known, so a limit on cost refuses this model, and the default ceiling ignores it. "
            f"Set the connection's prices.{spent}",
        )
    return OK, f"${rates[0] * 1000:.2f} in and ${rates[1] * 1000:.2f} out, a million tokens.{spent}"
