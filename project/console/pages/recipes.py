"""Recipes: choose one, answer its questions, and confirm."""

from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.debug import sensitive_post_parameters

from agents.models import Profile
from project.api.auth.authentication import user_of
from project.console.forms.task import ZONES
from project.console.site import site
from project.manifest.entries import ManifestError, text_of
from project.recipes import catalog
from project.recipes.answers import named, obstacles, questions_for
from project.recipes.format import LONGEST_FILE, Recipe, read
from project.recipes.installing import Report, install, preview
from project.recipes.questions import as_typed

PREFIX = "answer-"


def choose(request: HttpRequest) -> HttpResponse:
    """A user's own file is posted here, and then travels with the form."""
    problems = []
    if request.method == "POST":
        upload = request.FILES.get("upload")
        try:
            text = text_of(upload.read(5 * LONGEST_FILE)) if upload else request.POST.get("file", "")
            recipe = read(text.replace("\r\n", "\n"))
        except ManifestError as mistakes:
            problems = mistakes.in_words()
        else:
            return _go_through(request, recipe, text)
    return _show(request, "recipes", title="Recipes", recipes=catalog.shipped(), problems=problems)


def answer(request: HttpRequest, name: str) -> HttpResponse:
    if not (recipe := catalog.named(name)):
        raise Http404("There is no such recipe.")
    return _go_through(request, recipe)


def _go_through(request: HttpRequest, recipe: Recipe, file: str = "") -> HttpResponse:
    user, step = user_of(request), request.POST.get("step")
    given = {each.name: request.POST.get(PREFIX + each.name, "") for each in recipe.questions}
    report, errors = None, dict[str, list[str]]()
    try:
        if step == "make":
            return _made(request, recipe, install(recipe, user, given))
        if step == "check":
            # Someone else's file says where the secrets go, so none is sent until that has been read.
            report = preview(recipe, user, given, test=recipe.is_shipped)
    except ValidationError as error:
        errors = error.message_dict
    fields = [
        {
            "question": each,
            "id": PREFIX + each.name,
            "value": given[each.name] or as_typed(each.default),
            "errors": errors.get(each.name, []),
            "replaces": sorted(recipe.only_for(each.name)) if each.type == "service" else [],
        }
        for each in questions_for(recipe, user)
        if each.choices or each.type not in ("service", "target")
    ]
    shown = {each["id"] for each in fields}
    more = [each for each in fields if each["question"].more]  # type: ignore[attr-defined]
    return _show(
        request,
        "recipe",
        title=recipe.title,
        recipe=recipe,
        file=file,
        report=report,
        fields=[each for each in fields if each not in more],
        more=more,
        is_open=any(each["errors"] for each in more),
        problems=[
            each
            for name in errors
            if name == NON_FIELD_ERRORS or PREFIX + name not in shown
            for each in errors[name]
        ],
        obstacles=obstacles(recipe, user),
        zones=ZONES,
        offers_own_zone=not (step or Profile.objects.filter(user=user).exists()),
    )


def _made(request: HttpRequest, recipe: Recipe, report: Report) -> HttpResponse:
    made = [(each.kind, named(each.kind, each.name, user_of(request))) for each in report.things]
    tasks = [thing for kind, thing in made if kind == "task"]
    could_notify = any(each.type == "target" for each in recipe.questions)
    return _show(
        request,
        "recipe_made",
        title=recipe.title,
        report=report,
        made=made,
        tasks=tasks,
        task=next((each for each in tasks if each.name == report.dry_run), None),
        notifies_nobody=could_notify and not any(each.destinations.exists() for each in tasks),
    )


def _show(request: HttpRequest, body: str, **context: Any) -> HttpResponse:
    frame = site.each_context(request) | {"body": f"console/{body}.html"}
    return render(request, "console/page.html", frame | context)


urlpatterns = [
    path("recipes/", site.admin_view(sensitive_post_parameters()(choose)), name="recipes"),
    path("recipes/<str:name>/", site.admin_view(sensitive_post_parameters()(answer)), name="recipe"),
]
