from django.db import migrations, models

import jobs.network


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0026_index_results"),
    ]

    operations = [
        migrations.AddField(
            model_name="mcpgrant",
            name="listed_tools",
            field=models.JSONField(
                editable=False, help_text="Those that the server gave the user.", null=True
            ),
        ),
        migrations.AddField(
            model_name="mcpserver",
            name="listed_tools",
            field=models.JSONField(editable=False, help_text="When it was last asked, if ever.", null=True),
        ),
        migrations.AddField(
            model_name="mcpserver",
            name="published_issuer",
            field=models.CharField(
                blank=True,
                default="",
                help_text="Only if the issuer goes by another address in its own metadata: that address.",
                max_length=500,
                validators=[jobs.network.validate_base_url],
            ),
        ),
    ]
