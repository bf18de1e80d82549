import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("project", "0008_console_permission"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4,
                        help_text="Also the guard of its steps.",
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("runs", models.JSONField(default=list, help_text="The ids of those that are left.")),
                ("subject", models.TextField(default="")),
                (
                    "folders",
                    models.JSONField(default=list, help_text="The ids whose files go after its latest step."),
                ),
                ("stepped_at", models.DateTimeField(auto_now=True)),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
