from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0024_watch_in_revisions")]

    operations = [
        migrations.AddField(
            model_name="service",
            name="sealed_secret_url",
            field=models.TextField(default="", editable=False),
        ),
    ]
