"""What one user is asked for a recipe, and reading what they answer."""

from collections.abc import Mapping
from itertools import count
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from agents.models import Agent, Collection
from agents.models.profile import zone_of
from jobs.models import NotificationTarget, Service, Task
from project.recipes.format import Recipe
from project.recipes.questions import Question

MODELS: dict[str, Any] = {"service": Service, "collection": Collection, "agent": Agent, "task": Task}


class Answers(NamedTuple):
    values: dict[str, Any]  # by question, as a manifest takes them
    reused: set[str]  # the services that exist, and stand in for the recipe's own


def named(kind: str, name: str, user: User) -> Any:
    """Return what the name means to the user, if anything: their own, or else the shared one."""
    found = MODELS[kind].objects.filter(Q(owner=user) | Q(owner=None), name=name)
    return min(found, key=lambda each: each.owner_id is None, default=None)


def questions_for(recipe: Recipe, user: User) -> list[Question]:
    """The recipe's questions, with this user's own choices and defaults."""
    return [each.model_copy(update=_particulars(recipe, each, user)) for each in recipe.questions]


def _particulars(recipe: Recipe, question: Question, user: User) -> dict[str, Any]:
    rows: QuerySet[Any]
    match question.type:
        case "service":
            rows = Service.objects.named_for(user).usable_by(user).filter(kind=recipe.kind_of(question.name))
        case "target":
            rows = NotificationTarget.objects.usable_by(user)
        case "timezone":
            return {"default": zone_of(user.pk)}
        case "name":
            return {"default": _free_name(recipe.name, user, *MODELS)}
        case _:
            return {}
    return {"choices": list(rows.order_by("name").values_list("name", flat=True))}


def obstacles(recipe: Recipe, user: User) -> list[str]:
    """What no answer can mend, and so is best said before the questions."""
    return [
        f"{each.label}: only an operator can add one. Ask one to add it under Services, and let you use it."
        for each in questions_for(recipe, user)
        if each.type == "service" and not each.choices and recipe.shares(each.name)
        if not user.has_perm("jobs.add_service")
    ]


def _free_name(wanted: str, user: User, *kinds: str) -> str:
    names = (f"{wanted}-{number}" if number > 1 else wanted for number in count(1))
    return next(name for name in names if not any(named(kind, name, user) for kind in kinds))


def needless(recipe: Recipe, given: Mapping[str, object]) -> set[str]:
    """The questions about a service that the user has already."""
    chosen = [each.name for each in recipe.questions if each.type == "service" and given.get(each.name)]
    return set[str]().union(*map(recipe.only_for, chosen))


def read_answers(recipe: Recipe, user: User, given: Mapping[str, object]) -> Answers:
    """Raise a ValidationError that has each mistake under its question's name."""
    questions, skipped = questions_for(recipe, user), needless(recipe, given)
    names, answers = [each.name for each in questions], Answers({}, set())
    errors = dict.fromkeys(
        given.keys() - names, f"There is no such question. Choose from: {', '.join(names)}."
    )
    for question in questions:
        try:
            answer = None if question.name in skipped else _answer_to(question, given.get(question.name))
        except ValidationError as error:
            errors[question.name] = " ".join(error.messages)
            continue
        if question.type == "service" and answer:
            answers.reused.add(answer)
        elif question.type == "service":
            answer = _free_name(question.name, user, "service")
        answers.values[question.name] = answer
    if errors:
        raise ValidationError(errors)
    return answers


def _answer_to(question: Question, given: object) -> Any:
    if (answer := question.read(given)) is None and question.is_required:
        raise ValidationError("This needs an answer.")
    if answer and question.type in ("service", "target") and not question.choices:
        raise ValidationError("You have none to choose from. Leave this out.")
    return question.read(question.default) if answer is None else answer
