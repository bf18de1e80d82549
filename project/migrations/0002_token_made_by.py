import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("project", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="token",
            name="made_by",
            field=models.ForeignKey(
                editable=False,
                help_text="The token that asked for this one. Revoking that one revokes this one too.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="made",
                to="project.token",
            ),
        ),
    ]
