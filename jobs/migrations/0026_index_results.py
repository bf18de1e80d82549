from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0025_secret_addresses"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    ("dry_run", False), ("silent", False), ("status", "succeeded"), ("task__isnull", False)
                ),
                fields=["task", "finished_at"],
                name="run_result_of_task",
            ),
        ),
    ]
