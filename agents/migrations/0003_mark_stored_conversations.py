"""Gives stored conversations their overrides, their stopped requests, their exposure and their addresses."""

import re

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import Q

LINK = re.compile(r"""https?://(?:[^\s<>()\[\]"`|]|\([^\s<>()]*\))*[^\s<>(\[\]"`|.,;:!?*]""", re.IGNORECASE)
OVERRIDES = ("model", "instructions", "within", "limits")
FROM_THE_WEB = Q(answers__tool__in=["web_fetch", "web_search"], answers__ok=True)
FROM_STRANGERS = (
    FROM_THE_WEB
    | Q(answers__tool__startswith="mcp__")
    | Q(source_run__kind__in=["research", "mcp_tool"])
    | Q(run__context__has_key="payload")
)


def keep_overrides(apps: Apps, schema_editor: object) -> None:
    conversations = apps.get_model("agents", "Conversation").objects
    speakers = apps.get_model("agents", "Assignment").objects.filter(
        run__kind="agent", run__attended=False, run__input__has_any_keys=OVERRIDES, speaks_in__isnull=False
    )
    for conversation, input in (
        speakers.order_by("run__created_at").values_list("speaks_in", "run__input").iterator()
    ):
        overrides = {name: input[name] for name in OVERRIDES if input.get(name) is not None}
        conversations.filter(pk=conversation).update(overrides=overrides)


def mark_stopped(apps: Apps, schema_editor: object) -> None:
    said = apps.get_model("agents", "Message").objects.filter(role="user", run__status="aborted")
    said.exclude(source__startswith="nightcrew.").exclude(position=None).update(stopped=True)


def note_addresses(apps: Apps, schema_editor: object) -> None:
    messages = apps.get_model("agents", "Message").objects
    giving = messages.filter(Q(role="user") | FROM_THE_WEB, text__contains="://")
    for pk, text in giving.values_list("pk", "text").iterator():
        links = LINK.findall(text)
        messages.filter(pk=pk).update(
            addresses=list(dict.fromkeys([*links, *(each.rstrip(")") for each in links)]))
        )


def mark_exposed(apps: Apps, schema_editor: object) -> None:
    """Which files and jobs the text reached is not known, so all that shares its workspace is marked."""
    exposure = apps.get_model("jobs", "Exposure")
    heard = apps.get_model("agents", "Message").objects.filter(FROM_STRANGERS)
    conversations = apps.get_model("agents", "Conversation").objects
    reached = conversations.filter(workspace__in=heard.values("conversation__workspace"))
    speakers = apps.get_model("agents", "Assignment").objects.filter(speaks_in__in=reached)
    with_state = speakers.filter(run__new_state__isnull=False, run__task__isnull=False)
    for rows, subject, since in [
        (reached, "pk", "created_at"),
        (reached, "workspace", "created_at"),
        (speakers, "run", "run__created_at"),
        (with_state, "run__task", "run__created_at"),
    ]:
        marks = [
            exposure(id=pk, mark={"by": "text from outside, read before the upgrade", "at": at.isoformat()})
            for pk, at in rows.values_list(subject, since)
        ]
        exposure.objects.bulk_create(marks, batch_size=500, ignore_conflicts=True)


class Migration(migrations.Migration):
    dependencies = [("agents", "0002_safe_defaults"), ("jobs", "0002_safe_defaults")]
    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (keep_overrides, mark_stopped, note_addresses, mark_exposed)
    ]
