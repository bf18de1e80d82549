from django.db import migrations, models

ROLES = ["user", "assistant", "tool", "steer", "script"]


class Migration(migrations.Migration):
    dependencies = [("agents", "0020_agents_collections")]

    operations = [
        migrations.AlterField(
            "message",
            "role",
            models.CharField(choices=[(each, each.title()) for each in ROLES], max_length=10),
        )
    ]
