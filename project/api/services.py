"""Services, which an operator shares or a user has for themselves, and the kinds that they come in."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import Http404
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from agents.catalog import VERBS
from agents.services.trial import Trial, try_service
from agents.tools.services import tools_of_service
from jobs import extras
from jobs.models import Service
from jobs.models.service import SERVICE_KINDS, OAuth, ServiceKind
from jobs.worker.database import from_request
from project.api.auth.authentication import user_of
from project.api.openapi.operations import extend_schema
from project.api.support.fields import usernames
from project.api.support.serializers import ResourceSerializer
from project.api.views import View
from project.api.viewsets import NamedViewSet

INNER_FIELD = re.compile(r"(\w+)(: |\.)(.*)", re.DOTALL)  # as `parse` words a fault
ONLY_FOR_SHARED = "Only its owner may use a user's own service."


def faults_in(error: ValidationError) -> Iterator[tuple[str, str]]:
    """Each message with its field. One of the kind's is named alone, and one of OAuth's as oauth.NAME."""
    for field, messages in error.update_error_dict({}).items():
        for message in ValidationError(messages).messages:
            if field in ("settings", "oauth") and (inner := INNER_FIELD.fullmatch(message)) and inner[3]:
                yield ("oauth." if field == "oauth" else "") + inner[1], inner[3]
            else:
                yield field, message


def redirect_uri_of(service: Service) -> str:
    if not service.needs_consent:
        return ""
    from jobs.services.oauth.app import redirect_uri

    return redirect_uri(service.oauth["token_url"])


def trial_of(service: Service, user: User) -> Trial:
    service.require_permission(user, "change")
    trial: Trial = from_request(try_service(service, service.owner or user))
    return trial


def kinds_for(user: User) -> list[ServiceKind]:
    """The kinds that the user may register."""
    is_operator = user.has_perm("jobs.add_service")
    return [kind for _, kind in sorted(SERVICE_KINDS.items()) if kind.personal or is_operator]


@extend_schema_field(OAuth.model_json_schema())
class OAuthField(serializers.JSONField):
    def get_attribute(self, instance: Service) -> Any:
        return instance.oauth or None


class ServiceSerializer(ResourceSerializer[Service]):
    """The fields of its kind stand beside these."""

    owner = serializers.CharField(read_only=True, allow_null=True)
    shared = serializers.BooleanField(required=False, help_text="By default, true if you may share one.")
    users = usernames()
    secrets = serializers.JSONField(write_only=True, required=False, help_text="Those that its kind names.")
    has_secrets = serializers.BooleanField(source="sealed_secrets_json", read_only=True)
    oauth = OAuthField(required=False, allow_null=True)
    redirect_uri = serializers.SerializerMethodField(help_text="To register, if users give consent.")
    tools = serializers.SerializerMethodField(help_text="For an agent's `tools`.")

    class Meta:
        model = Service
        fields = [
            *("name", "kind", "owner", "shared", "base_url", "description", "secrets", "has_secrets"),
            *("oauth", "redirect_uri", "trusted", "timeout", "everyone", "users", "tools", "created_at"),
        ]

    def get_redirect_uri(self, service: Service) -> str:
        return redirect_uri_of(service)

    def get_tools(self, service: Service) -> list[str]:
        return [tool.name for tool in tools_of_service(service)]

    def to_representation(self, service: Service) -> dict[str, Any]:
        shown = {**super().to_representation(service), "base_url": service.shown_url}
        with suppress(ValidationError):  # its plugin may be gone
            return shown | dict(service.options.model_dump(mode="json"))
        return shown | dict(service.settings)

    def to_internal_value(self, data: Any) -> Any:
        """A null takes one of the kind's fields back to its default."""
        stored = self.instance or Service()
        own = Service(kind=str(data.get("kind", stored.kind))).driver.settings.model_fields
        if unknown := data.keys() - self.fields.keys() - own.keys():
            known = ", ".join([*(name for name, each in self.fields.items() if not each.read_only), *own])
            raise ValidationError(dict.fromkeys(unknown, f"Unknown field. Choose from: {known}."))
        asked = super().to_internal_value({name: data[name] for name in data.keys() - own.keys()})
        if self.instance and asked.get("base_url") == stored.shown_url:
            del asked["base_url"]
        settings = stored.settings | {name: data[name] for name in own if name in data}
        return asked | {"settings": {name: value for name, value in settings.items() if value is not None}}

    @transaction.atomic
    def update(self, instance: Service, validated_data: dict[str, Any]) -> Service:
        is_new, user = instance._state.adding, user_of(self.context["request"])
        shared = validated_data.pop("shared", instance.shared)
        for name, value in ("shared", shared), ("kind", validated_data.get("kind", instance.kind)):
            if not is_new and value != getattr(instance, name):
                raise ValidationError({name: "It cannot change. Register another service."})
        for name in () if shared else ("everyone", "users"):
            if validated_data.get(name):
                raise ValidationError({name: ONLY_FOR_SHARED})
        try:
            service = super().update(instance, validated_data)
        except ValidationError as error:
            faults: dict[str, list[str]] = {}
            for field, message in faults_in(error):
                faults.setdefault("shared" if field == "owner" else field, []).append(message)
            raise ValidationError(faults) from None
        service.require_permission(user, "add" if is_new else "change")
        return service


class TrialSerializer(serializers.Serializer[Any]):
    ok = serializers.BooleanField()
    detail = serializers.CharField(help_text="What was found, or the cause of the failure.")


class ServiceViewSet(NamedViewSet[Service]):
    """A name means your own service or, if you have none of that name, the shared one."""

    queryset = Service.objects.select_related("owner").prefetch_related("users")
    serializer_class = ServiceSerializer

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        if request.auth is not None and request.method not in SAFE_METHODS:
            raise PermissionDenied("A run cannot register, change or test a service.")

    def get_queryset(self) -> QuerySet[Service]:
        visible: QuerySet[Service] = self.queryset.visible_to(user_of(self.request))
        return visible.filter(Q(owner=self.owner) | Q(owner=None))

    def get_object(self) -> Service:
        user = user_of(self.request)
        service: Service | None = self.queryset.named_for(self.owner).filter(name=self.kwargs["name"]).first()
        if service is None:
            raise Http404("No such service.")
        if self.request.method not in SAFE_METHODS:
            service.require_permission(user, "delete" if self.action == "destroy" else "change")
        elif not self.get_queryset().filter(pk=service.pk).exists():
            raise PermissionDenied("To see a shared service takes the permission jobs.view_service.")
        return service

    def perform_create(self, serializer: Any) -> None:
        user, asked = user_of(self.request), serializer.validated_data
        is_operator = user.has_perm("jobs.add_service")
        shared = asked.get("shared", is_operator and "owner" not in self.request.query_params)
        if not is_operator and (shared or not Service(kind=asked.get("kind", "http")).driver.personal):
            own = ", ".join(kind.name for kind in kinds_for(user)) or "none"
            raise PermissionDenied(
                f"To share a service takes the permission jobs.add_service. Kinds for your own: {own}."
            )
        serializer.save(shared=shared, owner=None if shared else self.owner)

    @extend_schema(request=None, responses=TrialSerializer)
    @action(detail=True, methods=["post"])
    def test(self, request: Request, name: str) -> Response:
        """Test a service. It connects and logs in, and changes nothing."""
        return Response(trial_of(self.get_object(), user_of(request))._asdict())


class KindsToolSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(help_text="With NAME for the service's.")
    description = serializers.CharField()
    effect = serializers.CharField()


class ServiceKindSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    title = serializers.CharField(source="label")
    example = serializers.CharField(help_text="Of a base URL.")
    personal = serializers.BooleanField(help_text="Any user may register their own.")
    takes_oauth = serializers.BooleanField()
    settings = serializers.SerializerMethodField(help_text="A JSON Schema of its own fields.")
    secrets = serializers.DictField(
        child=serializers.CharField(), allow_null=True, help_text="A label for each. Null allows any names."
    )
    presets = serializers.DictField(child=serializers.DictField(), help_text="Fields, and `advice`.")
    tools = serializers.SerializerMethodField()
    problem = serializers.SerializerMethodField(help_text="How to install what it lacks, if anything.")

    def get_settings(self, kind: ServiceKind) -> dict[str, Any]:
        return kind.settings.model_json_schema()

    @extend_schema_field(KindsToolSerializer(many=True))
    def get_tools(self, kind: ServiceKind) -> Any:
        return [
            {
                "name": f"{kind.name}__NAME__{name}",
                "description": verb.tool.description.replace("{service}", "NAME"),
                "effect": verb.tool.effect,
            }
            for name, verb in VERBS.get(kind.name, {}).items()
        ]

    def get_problem(self, kind: ServiceKind) -> str:
        return kind.extra and extras.missing(kind.extra)


class ServiceKindsSerializer(serializers.Serializer[Any]):
    results = ServiceKindSerializer(many=True)


class ServiceKindsView(View):
    @extend_schema(responses=ServiceKindsSerializer)
    def get(self, request: Request) -> Response:
        """List the kinds of service. Each has its fields, its presets and its tools."""
        kinds = [kind for _, kind in sorted(SERVICE_KINDS.items())]
        return Response(ServiceKindsSerializer({"results": kinds}).data)
