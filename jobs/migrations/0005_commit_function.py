from django.db import migrations

from jobs.db.functions import install


class Migration(migrations.Migration):
    dependencies = [("jobs", "0004_track_tasks_and_name_receivers")]
    operations = [install("jobs.migrations", "commit_1.sql")]
