from django.db import migrations

from jobs.db.functions import install


class Migration(migrations.Migration):
    dependencies = [("agents", "0004_roles_of_plugins"), ("jobs", "0007_commit_function")]
    operations = [install("agents.migrations", "step_1.sql")]
