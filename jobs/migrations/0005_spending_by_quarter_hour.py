from collections import Counter, defaultdict
from datetime import timedelta
from typing import Any

from django.db import migrations, models
from django.utils import timezone


def add_up_stored_runs(apps: Any, _: Any) -> None:
    """Those that are rolled up already, as far back as a ceiling looks. The next roll-up adds the rest."""
    since = timezone.now() - timedelta(days=32)
    runs = apps.get_model("jobs", "Run").objects.filter(rolled_up=True, finished_at__gte=since)
    used = models.F("input_tokens") + models.F("output_tokens")
    rows = runs.values_list("finished_at", "principal", "charged_to", used, "cost")
    totals: defaultdict[Any, Counter[str]] = defaultdict(Counter)
    for end, user, task, tokens, cost in rows.iterator():
        if tokens or cost:
            start = end.replace(minute=end.minute // 15 * 15, second=0, microsecond=0)
            for scope in ("installation", f"user:{user}", *([f"task:{task}"] if task else [])):
                totals[scope, start].update({"tokens": tokens, "cost": cost or 0})
    spending = apps.get_model("jobs", "Spending")
    spending.objects.bulk_create(
        (spending(scope=scope, start=start, **total) for (scope, start), total in totals.items()), 1000
    )


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0004_track_tasks_and_name_receivers"),
    ]

    operations = [
        migrations.CreateModel(
            name="Spending",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("scope", models.CharField(help_text="task:ID, user:ID or installation.", max_length=50)),
                ("start", models.DateTimeField()),
                ("tokens", models.BigIntegerField(default=0)),
                (
                    "cost",
                    models.DecimalField(decimal_places=9, default=0, help_text="US dollars.", max_digits=18),
                ),
            ],
            options={
                "verbose_name_plural": "spending",
                "indexes": [models.Index(fields=["start"], name="spending_by_start")],
                "constraints": [
                    models.UniqueConstraint(fields=("scope", "start"), name="one_spending_a_quarter")
                ],
            },
        ),
        migrations.RunPython(add_up_stored_runs, migrations.RunPython.noop),
    ]
