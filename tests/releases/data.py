"""A release's rows as JSON. `dump FILE` writes the database's, and `load FILE` fills an empty one."""

import json
import os
import sys
from pathlib import Path

import django

FILLED_BY_MIGRATE = ("auth.permission", "contenttypes.contenttype")


def dump(path):
    from django.apps import apps
    from django.db import connection
    from django.db.migrations.loader import MigrationLoader

    models = [each for each in apps.get_models(include_auto_created=True) if not each._meta.proxy]
    rows = {each._meta.label_lower: list(each._base_manager.values()) for each in models}
    rows = {label: found for label, found in rows.items() if found and label not in FILLED_BY_MIGRATE}
    release = {"migrations": MigrationLoader(connection).graph.leaf_nodes(), "rows": rows}
    text = json.dumps(release, default=str, indent=1)
    path.write_text(text.replace(os.environ["NIGHTCREW_HOME"], "/data") + "\n")


def load(path):
    """Into the tables as they were at that release."""
    from django.core.management.color import no_style
    from django.db import connection, transaction
    from django.db.migrations.executor import MigrationExecutor

    release = json.loads(path.read_text())
    apps = MigrationExecutor(connection).migrate([tuple(each) for each in release["migrations"]]).apps
    with transaction.atomic(), connection.cursor() as cursor:
        for label, rows in release["rows"].items():
            model = apps.get_model(label)
            for field in model._meta.fields:
                field.auto_now_add = False
            model._base_manager.bulk_create(model(**row) for row in rows)
        for statement in connection.ops.sequence_reset_sql(no_style(), map(apps.get_model, release["rows"])):
            cursor.execute(statement)


if __name__ == "__main__":
    django.setup()
    {"dump": dump, "load": load}[sys.argv[1]](Path(sys.argv[2]))
