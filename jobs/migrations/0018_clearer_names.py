"""Fields get clearer names, and their columns stay."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0017_started_by")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveIndex("run", "run_held_back"),
                migrations.RenameField("run", "needs", "pool"),
                migrations.AlterField(
                    "run",
                    "pool",
                    models.CharField(
                        db_column="needs",
                        default="",
                        help_text="The concurrency pool that limits this run, if any.",
                        max_length=150,
                    ),
                ),
                migrations.AddIndex(
                    "run",
                    models.Index(
                        name="run_held_back",
                        fields=["principal", "attended", "pool"],
                        condition=models.Q(held_back_at__isnull=False, published_at=None),
                    ),
                ),
                migrations.AlterField(
                    "mcpgrant",
                    "server",
                    models.ForeignKey("jobs.mcpserver", models.CASCADE, related_name="mcp_grants"),
                ),
            ]
        )
    ]
