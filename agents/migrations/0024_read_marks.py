from django.apps.registry import Apps
from django.db import migrations, models


def mark_all_read(apps: Apps, schema_editor: object) -> None:
    """Or every chat that has ever had a reply would be news."""
    newest = apps.get_model("agents", "Message").objects.aggregate(last=models.Max("pk"))["last"]
    apps.get_model("agents", "Conversation").objects.filter(is_chat=True).update(read_to=newest or 0)


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0023_connection_headers"),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="read_to",
            field=models.BigIntegerField(
                default=0,
                editable=False,
                help_text="The id of the newest message that its owner has been shown.",
            ),
        ),
        migrations.RunPython(mark_all_read, migrations.RunPython.noop),
    ]
