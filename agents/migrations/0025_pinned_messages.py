from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0024_read_marks"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("source", "nightcrew.pinned")),
                fields=["conversation"],
                name="message_pinned",
            ),
        ),
    ]
