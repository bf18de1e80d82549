"""Says which stored results are only a part, and where the whole is. Their first line alone said so."""

import re
from typing import Any

from django.db import migrations

KEPT = re.compile(r"\[The whole result is in the workspace: (results/\w+\.txt)\]\n")


def mark_results(apps: Any, schema_editor: object) -> None:
    messages = apps.get_model("agents", "Message").objects
    cut = messages.filter(answers__isnull=False, text__startswith="[The whole result ")
    for pk in list(cut.values_list("pk", flat=True)):
        text, answers = messages.values_list("text", "answers").get(pk=pk)
        kept = KEPT.match(text)
        messages.filter(pk=pk).update(answers=answers | {"cut": kept[1] if kept else ""})


class Migration(migrations.Migration):
    dependencies = [("agents", "0025_pinned_messages")]
    operations = [migrations.RunPython(mark_results, migrations.RunPython.noop)]
