from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps
from django.db.models import F, Q

CHOICES = [
    ("person", "a person or their program"),
    ("tick", "its schedule"),
    ("webhook", "a webhook"),
    ("trigger", "another task's run"),
    ("parent", "its parent"),
    ("map", "a map"),
    ("rehearsal", "a rehearsal"),
    ("retry", "a retry"),
    ("steer", "a job's outcome"),
    ("approval", "an approval"),
    ("outcome", "a run with something to report"),
    ("cause", "another run"),
]
TURN = Q(kind="agent", attended=True)
SAME_TASK = Q(task__isnull=False, cause__task=F("task")) | Q(task=None, cause__kind=F("kind"))
# The first that fits a stored run says what started it. With none, a person did.
CLUES = [
    ("tick", Q(scheduled_for__isnull=False)),
    ("rehearsal", Q(context__has_key="rehearses")),
    ("retry", Q(context__item__has_key="map")),
    ("map", Q(context__has_key="item")),
    ("parent", Q(parent__isnull=False)),
    ("webhook", Q(task__isnull=False, dry_run=False) & ~Q(key="")),
    ("approval", Q(kind="action")),
    ("steer", TURN & Q(cause__attended=False)),
    ("retry", SAME_TASK),
    ("trigger", Q(context__has_key="upstream")),
    ("outcome", Q(kind__in=["webhook", "notification", "reply", "map_results"], cause__isnull=False)),
    ("cause", Q(cause__isnull=False)),
]


def fill(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    runs = apps.get_model("jobs", "Run").objects.using(schema_editor.connection.alias)
    for started_by, clue in CLUES:
        runs.filter(clue, started_by="person").update(started_by=started_by)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0016_uploads")]

    operations = [
        migrations.AddField(
            model_name="run",
            name="started_by",
            field=models.CharField(choices=CHOICES, default="person", max_length=10),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
