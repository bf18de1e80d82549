"""`@job`: the kinds of work that can be run."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from django.core.exceptions import ImproperlyConfigured, PermissionDenied, ValidationError
from pydantic import BaseModel

from jobs.schemas import parse, validate_input
from jobs.threads import awaitable

if TYPE_CHECKING:
    from django.contrib.auth.models import User

    # The Task model checks inputs against this registry, so importing Attempt or Run would make a cycle.
    Attempt: TypeAlias = Any
    Run: TypeAlias = Any
    Function = Callable[[Attempt, Any], Awaitable[BaseModel] | BaseModel]
    Check = Callable[[User, Any], object]

F = TypeVar("F", bound="Function")


@dataclass(frozen=True)
class Job:
    name: str
    function: Callable[[Attempt, Any], Awaitable[BaseModel]]
    input_type: type[BaseModel]
    result_type: type[BaseModel]
    resumable: bool
    timeout: float | None
    times_itself: bool
    retries: int
    spends: bool
    is_priced: Callable[[Run], bool] | None
    has_begun: Callable[[Run], bool]
    pool: Callable[[Run], str]
    can_be_dry: bool | Callable[[Run], bool]
    exposes: bool | Callable[[Run], str]
    first_hand: bool
    knows_only_messages: bool
    agents_work: bool
    internal: bool
    not_by_hand: str
    holds_retries: bool
    permission: str | None
    check: Check | None

    def parse(self, principal: User, input: object) -> BaseModel:
        if not principal.is_active:
            raise PermissionDenied(f"The user {principal} is deactivated.")
        if self.permission and not principal.has_perm(self.permission):
            raise PermissionDenied(f"A {self.name} job needs the permission {self.permission}.")
        return parse(self.input_type, input, "input")

    def validate(self, principal: User, input: object) -> None:
        validate_input(input)
        parsed = self.parse(principal, input)
        if self.not_by_hand:
            raise ValidationError({"kind": self.not_by_hand})
        if self.check:
            self.check(principal, parsed)

    def costs_money(self, run: Run) -> bool:
        return self.is_priced(run) if self.is_priced else self.spends

    def allows_dry(self, run: Run) -> bool:
        return self.can_be_dry(run) if callable(self.can_be_dry) else self.can_be_dry


JOBS: dict[str, Job] = {}


def job(
    name: str,
    *,
    resumable: bool = False,
    timeout: float | None = None,
    times_itself: bool = False,
    retries: int = 0,
    spends: bool = False,
    is_priced: Callable[[Run], bool] | None = None,
    has_begun: Callable[[Run], bool] = lambda run: True,
    pool: Callable[[Run], str] = lambda run: "",
    can_be_dry: bool | Callable[[Run], bool] = False,
    exposes: bool | Callable[[Run], str] = True,
    first_hand: bool = False,
    knows_only_messages: bool = False,
    agents_work: bool = False,
    internal: bool = False,
    not_by_hand: str = "",
    holds_retries: bool = False,
    permission: str | None = None,
    check: Check | None = None,
) -> Callable[[F], F]:
    """Register `def f(attempt, input: SomeSchema) -> OtherSchema`, async or not, as a kind of run.

    A `resumable` job may be started again from the top, and finds its place in what it has written.
    Any other job is restarted only if `has_begun(run)` says that it has done nothing yet.
    `pool(run)` names the concurrency pool that limits a run, if any: see `jobs.broker.places`.
    One that `can_be_dry` changes nothing outside its own run and workspace when `run.dry_run` is set.
    One that `times_itself` gets no deadline from outside, so that it can keep a result when time is up.
    A task whose job `spends` on models is skipped while a limit on spending is reached.
    The default ceiling lets it through if `is_priced(run)` says that its model is not known to cost money.
    `check(principal, input)` refuses, with a ValidationError, an input that is well formed but cannot work.

    A run `exposes` its children and whatever reads its outcome. Say False only if the job itself reads
    nothing that a stranger could have written. A function names what this run reads, or returns "".
    The outcome of a `first_hand` job is a program's, so the addresses in it are no model's invention.
    An outcome counts as private, unless the job `knows_only_messages`, each of which says whether it is.
    A token with the scope `run` may start only `agents_work`.
    An `internal` job is Nightcrew's own housework: it is erased with its cause, and offered for no task.
    `not_by_hand` is the refusal for whoever asks for a job that only Nightcrew may start.
    After a restore, a job that `holds_retries` has those of its failed runs wait for the release.
    """

    def register(function: F) -> F:
        if name in JOBS:
            raise ImproperlyConfigured(f"Two jobs are named {name!r}.")
        JOBS[name] = Job(
            name,
            awaitable(function),
            *_schemas(function),
            resumable,
            timeout,
            times_itself,
            retries,
            spends,
            is_priced,
            has_begun,
            pool,
            can_be_dry,
            exposes,
            first_hand,
            knows_only_messages,
            agents_work,
            internal,
            not_by_hand,
            holds_retries,
            permission,
            check,
        )
        return function

    return register


def _schemas(function: Function) -> tuple[type[BaseModel], type[BaseModel]]:
    hints, parameters = typing.get_type_hints(function), list(inspect.signature(function).parameters)
    if len(parameters) == 2:
        schemas: tuple[Any, Any] = hints.get(parameters[1]), hints.get("return")
        if all(inspect.isclass(each) and issubclass(each, BaseModel) for each in schemas):
            return schemas
    raise ImproperlyConfigured(
        f"{function.__name__} must be `def (attempt, input: A) -> B`, with pydantic models for A and B."
    )


def kinds_that(declare: Callable[[Job], object]) -> list[str]:
    return sorted(name for name, job in JOBS.items() if declare(job))


def find_job(kind: str) -> Job:
    if kind not in JOBS:
        raise ValidationError({"kind": f"No job is named {kind!r}. Choose from: {', '.join(sorted(JOBS))}."})
    return JOBS[kind]
