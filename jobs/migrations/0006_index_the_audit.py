import django.db.models.fields.json
import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0005_spending_by_quarter_hour"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                django.db.models.functions.text.Left(
                    django.db.models.fields.json.KeyTextTransform("tool", "data"), 200
                ),
                models.F("id"),
                condition=models.Q(("type", "tool_call")),
                name="event_of_tool",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                django.db.models.fields.json.KeyTextTransform("effect", "data"),
                models.F("id"),
                condition=models.Q(("type", "tool_call")),
                name="event_of_effect",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                django.db.models.functions.text.Left(
                    django.db.models.fields.json.KeyTextTransform("tool", "data"), 200
                ),
                django.db.models.fields.json.KeyTextTransform("effect", "data"),
                models.F("id"),
                condition=models.Q(("type", "tool_call")),
                name="event_of_tool_and_effect",
            ),
        ),
    ]
