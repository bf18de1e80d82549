from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0019_collections"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="collections",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="Those that it can search, and read at /collections/NAME/.",
            ),
        ),
    ]
