from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0021_script_messages"),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="usual_tools",
            field=models.JSONField(
                editable=False,
                help_text="What earlier runs of the same work had used when it began.",
                null=True,
            ),
        ),
    ]
