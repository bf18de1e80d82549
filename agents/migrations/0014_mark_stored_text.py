"""Says which stored messages are private, which addresses a stranger offered, and which files are uploads."""

import hashlib
import os
from itertools import chain, islice
from pathlib import Path
from uuid import uuid5

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import F, Q
from django.utils import timezone

from jobs.conf import conf
from jobs.text.storable import storable

IMPERSONAL = [
    *(
        "web_fetch",
        "web_search",
        "search_pdf",
        "read_pages",
        "view_page",
        "research",
        "demo",
        "visual",
        "pdf",
    ),
    *("browser_open", "browser_click", "browser_type", "browser_screenshot", "write_file", "ask_user"),
    *("abort_job", "message_job", "delegate", "update_todos", "keep_notes", "set_goal", "search_knowledge"),
    *("save_state", "nothing_to_report", "give_up", "remember", "forget"),
]
MOST_FILES = 200  # of a workspace. Its mark covers the rest too


def mark_messages(apps: Apps, schema_editor: object) -> None:
    messages = apps.get_model("agents", "Message").objects
    exposed = apps.get_model("jobs", "Exposure").objects.values("pk")
    with_context = Q(role="user", run__context__has_any_keys=["payload", "precheck"])
    for private in (
        Q(role="tool") & ~Q(answers__tool__in=IMPERSONAL),
        Q(role="steer") & ~Q(source_run__kind="research"),
        Q(role="user") & ~Q(files=[], images=[]),
        Q(role="assistant", preamble__icontains="list of memories"),
        with_context,
    ):
        messages.filter(private).update(private=True)
    offered = Q(role="tool", conversation__in=exposed) & ~Q(answers__tool="ask_user")
    messages.filter(offered).exclude(addresses=[]).update(links=F("addresses"), addresses=[])


def mark_files(apps: Apps, schema_editor: object) -> None:
    """Which of the files that later runs can read were uploaded is not known, so all of them count."""
    exposure, upload = apps.get_model("jobs", "Exposure"), apps.get_model("jobs", "Upload")
    lasting = apps.get_model("agents", "Conversation").objects.filter(Q(is_chat=True) | Q(task__isnull=False))
    tasks = apps.get_model("jobs", "Task").objects.values_list("pk", flat=True)
    mark = {"by": "a file from before the upgrade", "at": timezone.now().isoformat().replace("+00:00", "Z")}
    for workspace in set(chain(lasting.values_list("workspace", flat=True), tasks)):
        root = conf.home / "workspaces" / str(workspace)
        found = (Path(folder, name) for folder, _, names in os.walk(root) for name in sorted(names))
        files = list(islice((each for each in found if each.is_file() and not each.is_symlink()), MOST_FILES))
        if not files or exposure.objects.filter(pk=workspace).exists():
            continue
        exposure.objects.create(pk=uuid5(workspace, "uploads"), mark=mark)
        upload.objects.bulk_create(
            upload(workspace=workspace, path=storable(str(each.relative_to(root))), digest=digest_of(each))
            for each in files
        )


def digest_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except PermissionError:  # a command has shut it
        return ""


class Migration(migrations.Migration):
    dependencies = [("agents", "0013_links_and_privacy"), ("jobs", "0016_uploads")]
    operations = [
        migrations.RunPython(mark_messages, migrations.RunPython.noop),
        migrations.RunPython(mark_files, migrations.RunPython.noop),
    ]
