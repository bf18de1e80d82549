"""A task's triggers, destinations and webhook, which are written as a part of the task."""

from typing import Any

from django.core.exceptions import ValidationError
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from jobs.models import Destination, NotificationTarget, Task, Trigger, Webhook
from jobs.models.triggers import On
from project.api.support.serializers import ModelSerializer, Strict

Asked = dict[str, Any]


class NestedSerializer(Strict):
    """A nested object that must be given in full, even within a PATCH."""

    def to_internal_value(self, data: Any) -> Any:
        # A field asks its root whether it may be left out, so this is validated as a root of its own.
        return type(self)().to_internal_value(data) if self.parent else super().to_internal_value(data)


@extend_schema_field({"oneOf": [{"type": "boolean"}, {"type": "array", "items": {"type": "string"}}]})
class FilesField(serializers.Field):  # type: ignore[type-arg]
    def to_internal_value(self, data: Any) -> bool | list[str]:
        if isinstance(data, list):
            return serializers.ListField(child=serializers.CharField()).to_internal_value(data)
        try:
            return serializers.BooleanField().to_internal_value(data)
        except serializers.ValidationError:
            raise serializers.ValidationError("Give true, false or a list of paths.") from None


class TriggerSerializer(NestedSerializer):
    on = serializers.ChoiceField(On.values)
    task = serializers.CharField()
    input = serializers.DictField(required=False, help_text="Merged over that task's input.")
    files = FilesField(
        required=False, help_text="That task's run gets a copy of this run's files: all, or those listed."
    )

    def to_representation(self, trigger: Trigger) -> dict[str, Any]:
        return trigger.definition()


class DestinationSerializer(NestedSerializer, ModelSerializer[Destination]):
    target = serializers.SlugRelatedField(
        "name", required=False, allow_null=True, queryset=NotificationTarget.objects.all()
    )
    secret = serializers.CharField(source="new_secret", read_only=True, help_text="Only when it is made.")

    class Meta:
        model = Destination
        fields = ["url", "target", "on", "secret", "failure"]


class WebhookSerializer(NestedSerializer, ModelSerializer[Webhook]):
    url = serializers.CharField(read_only=True)
    secret = serializers.CharField(
        source="new_secret",
        required=False,
        allow_null=True,
        help_text="Made if not given, and shown only then.",
    )

    class Meta:
        model = Webhook
        fields = [
            "url",
            "signature",
            "header",
            "secret",
            "only",
            "conversation_field",
            "per_minute",
            "refused_at",
            "refusal",
        ]


class RenewSecretSerializer(Strict):
    url = serializers.CharField(required=False, help_text="A destination's. Leave it out for the webhook.")


class SigningSecretSerializer(serializers.Serializer[Any]):
    url = serializers.CharField()
    secret = serializers.CharField(source="new_secret", help_text="It is not shown again.")


def renew_secret(task: Task, url: str | None = None) -> Destination | Webhook:
    """Destinations that share a URL get the same secret, since one receiver checks them all."""
    rows: list[Destination | Webhook] = [*task.destinations.filter(url=url)] if url else []
    rows += [hook for hook in Webhook.objects.filter(task=task) if url in (None, hook.url)]
    if not rows and url:
        raise ValidationError({"url": f"The task {task} delivers to no such URL."})
    if not rows:
        raise ValidationError({"url": f"The task {task} has no webhook. Give the URL of a destination."})
    rows[0].renew_secret()
    for row in rows:
        row.sealed_secret = rows[0].sealed_secret
        row.save(update_fields=["sealed_secret"])
    return rows[0]


def set_triggers(task: Task, asked: list[Asked]) -> None:
    task.triggers.all().delete()
    for each in asked:
        downstream = Task.objects.filter(owner=task.owner, name=each["task"]).first()
        if downstream is None:
            raise ValidationError(f"No task is named {each['task']!r}.")
        files = each.get("files", False)
        passed = {"files": bool(files), "paths": files if isinstance(files, list) else []}
        Trigger(upstream=task, **each | passed | {"task": downstream}).save()


def set_destinations(task: Task, asked: list[Asked]) -> list[Destination]:
    """A destination that stays keeps its secret, and its deliveries that are under way."""
    old, new = list(task.destinations.all()), []
    for each in asked:
        wanted = Destination(task=task, **each)
        kept = next((one for one in old if (one.url, one.target) == (wanted.url, wanted.target)), wanted)
        old, kept.on = [one for one in old if one is not kept], wanted.on
        new.append(_saved(kept))
    task.destinations.filter(pk__in=[each.pk for each in old]).delete()
    return new


def set_webhook(task: Task, asked: Asked | None) -> None:
    """A webhook that stays keeps its address, its secret and whatever else is not given."""
    hook = Webhook.objects.filter(task=task).first() or Webhook(task=task)
    if asked is None:
        Webhook.objects.filter(task=task).delete()
        task.refresh_from_db(fields=["webhook"])
        return
    if secret := asked.pop("new_secret", None):
        hook.secret = secret
    for name, value in asked.items():
        setattr(hook, name, value)
    task.webhook = _saved(hook)


def _saved(row: Any) -> Any:
    row.full_clean()
    row.save()
    return row
