from typing import Any

from django.db import migrations, models
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Coalesce


def place_proposals(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("jobs", "Run").objects
    apps.get_model("agents", "Question").objects.filter(kind="proposal").update(
        guard=Subquery(runs.filter(pk=OuterRef("run")).values("guard")),
        changed_at=Coalesce("answered_at", "expires_at"),
    )


def added(name: str, field: Any) -> migrations.AddField:
    return migrations.AddField("question", name, field)


class Migration(migrations.Migration):
    dependencies = [("agents", "0016_previews_and_pins")]

    operations = [
        migrations.AlterField(
            "question", "arguments", models.JSONField(null=True, help_text="As the model wrote them.")
        ),
        migrations.AlterField(
            "question",
            "digest",
            models.CharField(
                max_length=64,
                default="",
                help_text="Of the model's call, its preview and the agents behind it.",
            ),
        ),
        added(
            "why",
            models.TextField(
                default="", help_text="What the model wrote beside the call. It is only its claim."
            ),
        ),
        added(
            "correction",
            models.JSONField(
                null=True,
                help_text="A person's arguments, in place of the model's. `text` and `preview` show these.",
            ),
        ),
        added(
            "corrected_digest",
            models.CharField(max_length=64, default="", help_text="The same, of the correction."),
        ),
        added(
            "note", models.TextField(default="", help_text="Nightcrew's own words on why it is asked again.")
        ),
        added(
            "is_held",
            models.BooleanField(default=False, help_text="An earlier proposal of its plan has failed."),
        ),
        added(
            "guard",
            models.UUIDField(null=True, help_text="A proposal's run's, by which its task or chat finds it."),
        ),
        added(
            "repeated_by",
            models.JSONField(default=list, help_text="The later runs that proposed it while it waited."),
        ),
        added(
            "changed_at",
            models.DateTimeField(
                null=True,
                help_text="When a proposal was answered or its action ended. Until then, when it expires.",
            ),
        ),
        migrations.AddIndex(
            "question", models.Index(name="proposal_of_guard", fields=["guard", "changed_at"])
        ),
        migrations.RunPython(place_proposals, migrations.RunPython.noop),
    ]
