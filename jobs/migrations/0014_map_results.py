from typing import Any

from django.db import migrations, models


def delete_stray_items(apps: Any, schema_editor: object) -> None:
    """Those of maps that ended while they were reading their rows."""
    unread = apps.get_model("jobs", "Map").objects.filter(total=None, run__finished_at__isnull=False)
    apps.get_model("jobs", "MapItem").objects.filter(map__in=unread).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0013_failures_and_erased_users"),
    ]

    operations = [
        migrations.AddField(
            model_name="map",
            name="version",
            field=models.UUIDField(help_text="New at each save, which outdates its result files.", null=True),
        ),
        migrations.AlterField(
            model_name="map",
            name="workspace",
            field=models.UUIDField(db_index=True),
        ),
        migrations.RunPython(delete_stray_items, migrations.RunPython.noop),
    ]
