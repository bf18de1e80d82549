from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("project", "0006_token_scopes"),
    ]

    operations = [
        migrations.AddField(
            model_name="pairing",
            name="ceiling_told",
            field=models.TextField(default="", editable=False),
        ),
    ]
