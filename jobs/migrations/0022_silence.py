from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0021_watching")]

    operations = [
        migrations.AddField(
            "task",
            "alert_after",
            models.IntegerField(
                blank=True,
                help_text="Seconds with no successful run, after which every destination is told. "
                "A watch that finds no news starts no run, so allow for its longest quiet spell.",
                null=True,
                validators=[MinValueValidator(1), MaxValueValidator(31622400)],
            ),
        ),
        migrations.AddField("task", "quiet_since", models.DateTimeField(editable=False, null=True)),
        migrations.AddField(
            "task", "alert_at", models.DateTimeField(db_index=True, editable=False, null=True)
        ),
        migrations.AddField(
            "task", "missed_at", models.DateTimeField(db_index=True, editable=False, null=True)
        ),
        migrations.AddField(
            "task",
            "schedule_alert",
            models.CharField(
                choices=[("missed", "Missed"), ("no_scheduler", "No Scheduler")],
                db_index=True,
                default="",
                editable=False,
                max_length=20,
            ),
        ),
        migrations.AddField("beat", "pinged_at", models.DateTimeField(editable=False, null=True)),
    ]
