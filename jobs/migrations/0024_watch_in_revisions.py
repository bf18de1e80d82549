from typing import Any

from django.db import migrations


def add_watch(apps: Any, _: Any) -> None:
    """So that restoring an earlier revision takes a watch away, and a save with no change makes no revision."""
    revisions = apps.get_model("jobs", "Revision").objects
    for pk in list(revisions.filter(of__startswith="jobs.task:").values_list("pk", flat=True)):
        revisions.filter(pk=pk).update(value={"watch": None} | revisions.get(pk=pk).value)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0023_senders_and_paths")]
    operations = [migrations.RunPython(add_watch, migrations.RunPython.noop)]
