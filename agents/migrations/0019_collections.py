import uuid

import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0018_sandbox_registries"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Collection",
            fields=[
                (
                    "name",
                    models.CharField(
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w.-]*\\Z",
                                "Use letters, digits, '_', '.' and '-', and begin with a letter or a digit.",
                            )
                        ],
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "description",
                    models.CharField(blank=True, help_text="What it holds, for people.", max_length=500),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        help_text="With no owner it is shared: everyone may use it.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": ("share",),
            },
        ),
        migrations.CreateModel(
            name="CollectionState",
            fields=[
                (
                    "collection",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="agents.collection",
                    ),
                ),
                (
                    "version",
                    models.UUIDField(default=uuid.uuid4, help_text="New after each change of the files."),
                ),
                (
                    "size",
                    models.BigIntegerField(
                        default=0, help_text="The files take no more than this many bytes."
                    ),
                ),
                ("run_id", models.UUIDField(help_text="The latest run that indexes it.", null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddConstraint(
            model_name="collection",
            constraint=models.UniqueConstraint(fields=("owner", "name"), name="one_collection_a_name"),
        ),
        migrations.AddConstraint(
            model_name="collection",
            constraint=models.UniqueConstraint(
                condition=models.Q(("owner", None)), fields=("name",), name="one_shared_collection_a_name"
            ),
        ),
    ]
