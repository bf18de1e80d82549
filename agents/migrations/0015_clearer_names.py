"""Fields get clearer names, and their columns stay."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("agents", "0014_mark_stored_text")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameField("assignment", "batch", "sent_by_reply"),
                migrations.AlterField(
                    "assignment",
                    "sent_by_reply",
                    models.IntegerField(
                        db_column="batch",
                        help_text="For a delegate, the position of the reply that sent it.",
                        null=True,
                    ),
                ),
                migrations.RenameField("providerbatch", "is_sealed", "is_gathered"),
                migrations.AlterField(
                    "providerbatch",
                    "is_gathered",
                    models.BooleanField(
                        db_column="is_sealed", default=False, help_text="It takes no more calls."
                    ),
                ),
            ]
        )
    ]
