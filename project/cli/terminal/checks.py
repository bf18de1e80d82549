"""What `doctor` looks at. A failure stops Nightcrew's work, and a warning only some kinds of it."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from django.contrib.auth import get_user_model
from django.contrib.auth.models import User

from agents import catalog
from agents.isolation.browser.chromium import browser_problem
from agents.isolation.pdf.ocr import NoOcr, ocr_command
from agents.llm.discovery import list_models
from agents.llm.providers import http
from agents.llm.providers.errors import ProviderError
from agents.llm.selection import Choice, choose_model
from agents.llm.types import Endpoint
from agents.services.trial import try_service
from jobs import extras
from jobs.conf import conf
from jobs.models import Beat, Service, Worker
from jobs.outcomes import Failed
from jobs.processes.sandbox import require_sandbox
from jobs.tasks import attention
from project.cli.terminal.installation import broker_problem, database_name, database_problem, restore_notice

OK, WARNING, FAILED, SKIPPED = "ok", "warning", "failed", "skipped"
SERVICES_AT_ONCE = 16

Verdicts = Iterator[tuple[str, str]]


class Finding(NamedTuple):
    check: str
    state: str
    text: str


def findings() -> Iterator[Finding]:
    away = database_problem()
    yield Finding("database", FAILED if away else OK, away or database_name())
    for check in (broker, workers, beat, restore, tasks, models, services, sandbox, browser, ocr, installed):
        if away and check in (restore, tasks, services):
            continue
        if away and check in (workers, beat, models):
            yield Finding(check.__name__, SKIPPED, "Mend the database first.")
        else:
            yield from _findings_of(check)


def _findings_of(check: Callable[[], Verdicts]) -> Iterator[Finding]:
    try:
        yield from (Finding(check.__name__, *verdict) for verdict in check())
    except Exception as error:  # one that breaks must not hide the others
        yield Finding(check.__name__, FAILED, f"It could not be checked. {type(error).__name__}: {error}")


def broker() -> Verdicts:
    if problem := broker_problem():
        advice = " For a private CA, add ?ssl_ca_certs=FILE." if "CERTIFICATE_VERIFY" in problem else ""
        yield FAILED, problem + advice
    elif "ssl_cert_reqs=none" in conf.redis_url:
        yield WARNING, "Redis, whose certificate is not checked. Give ssl_ca_certs in place of ssl_cert_reqs."
    else:
        yield OK, "Redis" if conf.redis_url else "Files, for one machine"


def workers() -> Verdicts:
    names = ", ".join(map(str, Worker.alive().order_by("name")))
    advice = "None is alive, so runs stay queued. Start `nightcrew dev`, or `nightcrew worker`."
    yield (OK, names) if names else (FAILED, advice)


def beat() -> Verdicts:
    names = ", ".join(map(str, Beat.alive().order_by("name")))
    advice = "None is alive, so no schedule fires. Start `nightcrew dev`, or `nightcrew beat`."
    yield (OK, names) if names else (FAILED, advice)


def restore() -> Verdicts:
    if notice := restore_notice():
        yield FAILED, notice


def tasks() -> Verdicts:
    if summary := attention.summary():
        yield WARNING, summary


def models() -> Verdicts:
    """Each server is asked for its list of models, which costs nothing."""
    endpoints: dict[str, Endpoint] = {}
    problems: dict[str, list[str]] = {}
    for role in catalog.roles():
        try:
            endpoint = choose_model(Choice(role))
            endpoints[str(endpoint)] = endpoint
        except Failed as failure:
            problems.setdefault(str(failure), []).append(role)
    for problem, roles in problems.items():
        yield FAILED, problem if len(roles) == len(catalog.roles()) else f"For {', '.join(roles)}: {problem}"
    yield from asyncio.run(_try_all(endpoints.values()))


async def _try_all(endpoints: Iterable[Endpoint]) -> list[tuple[str, str]]:
    async with http.session():  # which would otherwise outlive this loop
        return await asyncio.gather(*map(_try, endpoints))


async def _try(endpoint: Endpoint) -> tuple[str, str]:
    name = f"{str(endpoint).rstrip('/')} at {endpoint.url}"
    try:
        listed = [each["id"] for each in await list_models(endpoint)]
    except ProviderError as error:
        if error.kind == "refused":
            return WARNING, f"{name} does not list its models ({error}). Check the address, or try `ask`."
        what = "key, in the environment or the console" if error.kind == "key" else "server and its address"
        return FAILED, f"{name}: {str(error).rstrip('.')}. Check the {what}."
    if endpoint.model in listed or (not endpoint.model and len(listed) == 1):
        return OK, name
    advice = f"Set NIGHTCREW_MODEL, or the role in the console, to {endpoint.connection}/MODEL."
    offered = ", ".join(listed[:10]) or "none"
    if endpoint.model:  # servers take aliases that they do not list
        return WARNING, f"{name} is not among the server's models: {offered}. {advice}"
    return FAILED, f"{name} has no model chosen, and offers: {offered}. {advice}"


def services() -> Verdicts:
    """Each is tried as its owner, as someone who has connected to it, or else as a superuser."""
    model = get_user_model()
    operator = model._default_manager.order_by("-is_superuser", "pk").first() or model()
    trials = []
    for service in Service.objects.select_related("owner").order_by("name", "pk"):
        account = service.accounts.order_by("problem", "pk").first() if service.needs_consent else None
        trials.append((service, service.owner or (account.user if account else operator)))
    yield from asyncio.run(_try_services(trials))


async def _try_services(trials: list[tuple[Service, User]]) -> list[tuple[str, str]]:
    slots = asyncio.Semaphore(SERVICES_AT_ONCE)

    async def verdict(service: Service, user: User) -> tuple[str, str]:
        async with slots:
            ok, detail = await try_service(service, user)
        if service.shared:
            return OK if ok else WARNING, f"{service}: {detail}"
        name = f"{user}'s {service}"  # what was found in it is theirs
        return (OK, name) if ok else (WARNING, f"{name}: {detail}")

    return await asyncio.gather(*(verdict(*each) for each in trials))


def sandbox() -> Verdicts:
    if conf.sandbox == "none":
        yield (
            WARNING,
            "NIGHTCREW_SANDBOX=none: commands run unconfined, and only for those who may use the host.",
        )
        return
    try:
        require_sandbox()
        yield OK, "bubblewrap"
    except Failed as failure:
        yield WARNING, str(failure)


def browser() -> Verdicts:
    problem = browser_problem()
    yield (WARNING, problem) if problem else (OK, "Chromium")


def installed() -> Verdicts:
    if absent := [extra for extra in extras.EXTRAS if extras.missing(extra)]:
        yield WARNING, f"Some extras are missing: {', '.join(absent)}. nightcrew[all] has them."


def ocr() -> Verdicts:
    try:
        command = asyncio.run(ocr_command())
        yield OK, f"tesseract, reading {command[command.index('-l') + 1]}"
    except NoOcr as reason:
        advice = "On Debian: apt install tesseract-ocr, and tesseract-ocr-LANGUAGE for each further language."
        yield WARNING, f"{reason} Scanned PDFs need it. {advice}"
