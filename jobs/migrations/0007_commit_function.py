from django.db import migrations

from jobs.db.functions import install


class Migration(migrations.Migration):
    dependencies = [("jobs", "0006_index_the_audit")]
    operations = [install("jobs.migrations", "commit_1.sql")]
