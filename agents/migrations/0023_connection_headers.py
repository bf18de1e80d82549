from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0022_usual_tools"),
    ]

    operations = [
        migrations.AddField(
            model_name="connection",
            name="sealed_headers_json",
            field=models.TextField(default="", editable=False),
        ),
        migrations.AddField(
            model_name="connection",
            name="transcription_model",
            field=models.CharField(
                blank=True,
                help_text="For voice messages. OpenAI, Groq and Mistral have a default, for their own agents.",
                max_length=200,
            ),
        ),
    ]
