"""The REST routes of recipes."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from project.api.auth.authentication import user_of
from project.api.openapi.operations import extend_schema
from project.api.support.serializers import Strict
from project.api.views import View
from project.manifest.entries import ManifestError
from project.recipes import catalog
from project.recipes.answers import questions_for
from project.recipes.format import Recipe, read
from project.recipes.installing import Report, install, preview


def texts(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), help_text=help_text)


class RecipeQuestionSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    type = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    help = serializers.CharField()
    required = serializers.BooleanField(source="is_required")  # type: ignore[assignment]
    default = serializers.JSONField()
    choices = texts("For a choice, a service or a target.")
    more = serializers.BooleanField(help_text="Few people need to answer it.")


class RecipeSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    title = serializers.CharField()
    description = serializers.CharField()
    questions = serializers.SerializerMethodField()

    @extend_schema_field(RecipeQuestionSerializer(many=True))
    def get_questions(self, recipe: Recipe) -> Any:
        return RecipeQuestionSerializer(questions_for(recipe, self.context["user"]), many=True).data


class RecipesSerializer(serializers.Serializer[Any]):
    results = RecipeSerializer(many=True)


class RecipeAnswersSerializer(Strict):
    recipe = serializers.CharField(required=False, help_text="The name of a shipped one.")
    file = serializers.CharField(required=False, trim_whitespace=False, help_text="Or your own, in YAML.")
    answers = serializers.DictField(default=dict, help_text="By the questions' names.")


class RecipeThingSerializer(serializers.Serializer[Any]):
    kind = serializers.CharField()
    name = serializers.CharField()
    definition = serializers.CharField(help_text="In YAML.")


class RecipeAgentSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    unasked = texts("What it may do by itself.")
    proposed = texts("What needs your approval.")


class RecipeReportSerializer(serializers.Serializer[Any]):
    things = RecipeThingSerializer(many=True)
    summary = texts("Where its services connect, and when its tasks run.")
    agents = RecipeAgentSerializer(many=True)
    tests = texts("What each connection's test found.")
    warnings = texts("What this installation lacks.")
    next = serializers.CharField(help_text="What to do once it has been made.")
    dry_run = serializers.CharField(allow_null=True, help_text="The task that is worth a dry run.")
    shown_once = serializers.DictField(child=serializers.CharField(), help_text="New signing secrets.")


class RecipesView(View):
    @extend_schema(responses=RecipesSerializer)
    def get(self, request: Request) -> Response:
        """List the shipped recipes. Each has its questions."""
        context = {"user": user_of(request)}
        return Response(RecipesSerializer({"results": catalog.shipped()}, context=context).data)


class RecipePreviewView(View):
    @extend_schema(request=RecipeAnswersSerializer, responses=RecipeReportSerializer)
    def post(self, request: Request) -> Response:
        """Try a recipe out. It tests the connections, says what would be made, and stores nothing."""
        return Response(_answer(request, preview))


class RecipeInstallView(View):
    @extend_schema(request=RecipeAnswersSerializer, responses={201: RecipeReportSerializer})
    def post(self, request: Request) -> Response:
        """Install a recipe. It tests the connections, and then makes everything or nothing."""
        return Response(_answer(request, install), status=201)


def _answer(request: Request, act: Callable[[Recipe, User, Any], Report]) -> Any:
    if request.auth is not None:
        raise PermissionDenied("A run cannot install a recipe.")
    asked = RecipeAnswersSerializer.read(request.data)
    return RecipeReportSerializer(act(_recipe_in(asked), user_of(request), asked["answers"])).data


def _recipe_in(asked: dict[str, Any]) -> Recipe:
    if ("recipe" in asked) == ("file" in asked):
        raise ValidationError({"recipe": "Give either this or a file."})
    if "recipe" in asked:
        if not (recipe := catalog.named(asked["recipe"])):
            raise Http404(f"There is no such recipe. Choose from: {', '.join(catalog.NAMES)}.")
        return recipe
    try:
        return read(asked["file"])
    except ManifestError as mistakes:
        raise ValidationError({"file": mistakes.in_words()}) from None
