import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import agents.models.connection


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Connection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=100,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w.-]*\\Z",
                                "Use letters, digits, '_', '.' and '-', and begin with a letter or a digit.",
                            )
                        ],
                    ),
                ),
                (
                    "protocol",
                    models.CharField(
                        choices=[
                            ("chat_completions", "OpenAI's Chat Completions"),
                            ("anthropic", "Anthropic's Messages"),
                        ],
                        default="chat_completions",
                        max_length=20,
                    ),
                ),
                (
                    "base_url",
                    models.CharField(
                        blank=True,
                        help_text="Empty means the environment's, for openai and anthropic, or else the protocol's maker.",
                        max_length=500,
                        validators=[agents.models.connection.validate_base_url],
                        verbose_name="base URL",
                    ),
                ),
                ("sealed_key", models.TextField(default="", editable=False)),
                ("default_model", models.CharField(blank=True, max_length=200)),
                (
                    "allowed_models",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="An empty list allows any.",
                        validators=[agents.models.connection.validate_model_names],
                    ),
                ),
                (
                    "prices",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text='US dollars a million tokens: {"MODEL": {"input": 1, "output": 4}}',
                    ),
                ),
                (
                    "max_calls",
                    models.IntegerField(
                        blank=True,
                        help_text="In flight at once, from each worker.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="SearchProvider",
            fields=[
                ("id", models.IntegerField(default=1, editable=False, primary_key=True, serialize=False)),
                (
                    "name",
                    models.CharField(
                        choices=[("searxng", "SearXNG"), ("brave", "Brave"), ("tavily", "Tavily")],
                        max_length=10,
                        verbose_name="provider",
                    ),
                ),
                (
                    "url",
                    models.CharField(
                        blank=True,
                        help_text="Only SearXNG needs one.",
                        max_length=500,
                        validators=[agents.models.connection.validate_base_url],
                        verbose_name="URL",
                    ),
                ),
                ("sealed_key", models.TextField(default="", editable=False)),
            ],
        ),
        migrations.CreateModel(
            name="AuditedCall",
            fields=[],
            options={
                "verbose_name": "tool call",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("jobs.event",),
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "model_name",
                    models.CharField(
                        blank=True, help_text="Empty means the connection's default.", max_length=200
                    ),
                ),
                (
                    "effort",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("none", "none"),
                            ("low", "low"),
                            ("medium", "medium"),
                            ("high", "high"),
                            ("xhigh", "xhigh"),
                            ("max", "max"),
                        ],
                        help_text="How much it reasons.",
                        max_length=10,
                    ),
                ),
                (
                    "temperature",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2),
                        ],
                    ),
                ),
                (
                    "max_output_tokens",
                    models.IntegerField(
                        blank=True, null=True, validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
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
                ("instructions", models.TextField(blank=True)),
                (
                    "tools",
                    models.JSONField(
                        blank=True,
                        help_text='Names, SERVER/TOOL or SERVER/*. "*", like null, is the built-in read and local tools.',
                        null=True,
                    ),
                ),
                (
                    "auto_approve",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="The mutate tools that it may use without asking, also unattended.",
                    ),
                ),
                (
                    "sandbox_network",
                    models.BooleanField(
                        default=False,
                        help_text="Its commands get the host's network, if whoever it runs as is permitted that.",
                    ),
                ),
                ("limits", models.JSONField(blank=True, default=dict)),
                ("fallback_model_name", models.CharField(blank=True, max_length=200)),
                (
                    "context_tokens",
                    models.IntegerField(
                        default=100000,
                        help_text="The most that a request may hold.",
                        validators=[django.core.validators.MinValueValidator(1000)],
                    ),
                ),
                (
                    "toon",
                    models.BooleanField(
                        default=False,
                        help_text="Send tables as TOON, which is shorter than JSON.",
                        verbose_name="TOON",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        help_text="With no owner it is shared: everyone may use it.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="agents.connection",
                    ),
                ),
                (
                    "fallback_connection",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.connection",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": ("share",),
            },
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "is_chat",
                    models.BooleanField(
                        default=True,
                        editable=False,
                        help_text="A person talks here. If not, it is one run's transcript.",
                    ),
                ),
                ("guard", models.UUIDField(default=uuid.uuid4, editable=False)),
                (
                    "workspace",
                    models.UUIDField(
                        db_index=True,
                        default=uuid.uuid4,
                        editable=False,
                        help_text="Its folder, which its jobs share.",
                    ),
                ),
                (
                    "lane",
                    models.CharField(
                        default="", editable=False, help_text="Theirs, in that case.", max_length=100
                    ),
                ),
                (
                    "wakes",
                    models.IntegerField(
                        default=0, editable=False, help_text="Turns woken since a person last spoke."
                    ),
                ),
                ("todos", models.JSONField(default=list, editable=False)),
                ("finished_todos", models.JSONField(default=list, editable=False)),
                ("notes", models.JSONField(default=list, editable=False)),
                (
                    "loaded",
                    models.JSONField(
                        default=dict, editable=False, help_text="The tools, skills and rules found so far."
                    ),
                ),
                (
                    "summarized_to",
                    models.IntegerField(
                        default=0, editable=False, help_text="What its newest summary covers."
                    ),
                ),
                ("summary_failures", models.IntegerField(default=0, editable=False)),
                ("summary_retry_at", models.DateTimeField(editable=False, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "agent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="conversations",
                        to="agents.agent",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="conversations",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        editable=False,
                        help_text="If its runs continue it.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.task",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="jobs.run",
                    ),
                ),
                (
                    "awaited",
                    models.BooleanField(
                        default=False,
                        help_text="Its parent's call waits for it, so its outcome is a result and not a steer.",
                    ),
                ),
                (
                    "batch",
                    models.IntegerField(
                        help_text="For a delegate, the position of the reply that sent it.", null=True
                    ),
                ),
                (
                    "follow_ups",
                    models.JSONField(default=list, help_text="What it has been told before it began."),
                ),
                ("goal", models.JSONField(help_text="One that has been set since the run began.", null=True)),
                (
                    "speaks_in",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="speakers",
                        to="agents.conversation",
                    ),
                ),
                (
                    "steers",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="steerers",
                        to="agents.conversation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.IntegerField(null=True)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("user", "User"),
                            ("assistant", "Assistant"),
                            ("tool", "Tool"),
                            ("steer", "Steer"),
                        ],
                        max_length=10,
                    ),
                ),
                ("text", models.TextField()),
                (
                    "calls",
                    models.JSONField(
                        default=list, help_text="An assistant's tool calls: id, tool and arguments."
                    ),
                ),
                (
                    "answers",
                    models.JSONField(
                        help_text="The call that a tool message answers: id, tool and ok.", null=True
                    ),
                ),
                ("images", models.JSONField(default=list, help_text="media_type, and data in base64.")),
                (
                    "files",
                    models.JSONField(
                        default=list, help_text="The paths of the workspace files that came with it."
                    ),
                ),
                ("reasoning", models.TextField(default="")),
                (
                    "opaque",
                    models.JSONField(
                        default=dict, help_text="What the model that wrote it wants back unchanged."
                    ),
                ),
                (
                    "cut_short",
                    models.BooleanField(default=False, help_text="By the limit on steps or on output."),
                ),
                ("speaker", models.CharField(default="", max_length=150)),
                ("source", models.CharField(default="", help_text="Where it was said.", max_length=100)),
                ("quiet", models.BooleanField(default=False, help_text="It wakes nobody.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="agents.conversation",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        help_text="The run that wrote or reads it.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="messages",
                        to="jobs.run",
                    ),
                ),
                (
                    "source_run",
                    models.OneToOneField(
                        help_text="The job whose outcome a steer carries.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="steer",
                        to="jobs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("key", models.CharField(help_text="Of the call that asks it.", max_length=100)),
                (
                    "kind",
                    models.CharField(
                        choices=[("question", "Question"), ("approval", "Approval")],
                        default="question",
                        max_length=10,
                    ),
                ),
                ("text", models.TextField(help_text="For an approval, what would happen.")),
                ("tool", models.TextField(default="")),
                ("arguments", models.JSONField(null=True)),
                ("approved", models.BooleanField(null=True)),
                ("options", models.JSONField(default=list)),
                ("answer", models.TextField(default="")),
                ("answered_by", models.CharField(default="", max_length=150)),
                ("answered_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField()),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="agents.conversation",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="jobs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RoleModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "model_name",
                    models.CharField(
                        blank=True, help_text="Empty means the connection's default.", max_length=200
                    ),
                ),
                (
                    "effort",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("none", "none"),
                            ("low", "low"),
                            ("medium", "medium"),
                            ("high", "high"),
                            ("xhigh", "xhigh"),
                            ("max", "max"),
                        ],
                        help_text="How much it reasons.",
                        max_length=10,
                    ),
                ),
                (
                    "temperature",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2),
                        ],
                    ),
                ),
                (
                    "max_output_tokens",
                    models.IntegerField(
                        blank=True, null=True, validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("default", "Default"),
                            ("research", "Research"),
                            ("demo", "Demo"),
                            ("visual", "Visual"),
                            ("pdf", "Pdf"),
                            ("summary", "Summary"),
                            ("helper", "Helper"),
                        ],
                        max_length=20,
                        unique=True,
                    ),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="agents.connection",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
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
                ("when", models.CharField(max_length=500)),
                ("text", models.TextField(validators=[django.core.validators.MaxLengthValidator(4000)])),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        help_text="With no owner it is shared: everyone may use it.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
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
            name="Skill",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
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
                    "description",
                    models.TextField(
                        help_text="What it is for, and when.",
                        validators=[django.core.validators.MaxLengthValidator(2000)],
                    ),
                ),
                (
                    "text",
                    models.TextField(
                        help_text="The instructions, in Markdown.",
                        validators=[django.core.validators.MaxLengthValidator(100000)],
                    ),
                ),
                (
                    "tools",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Finding one of these tools loads the skill too. It grants none.",
                    ),
                ),
                (
                    "metadata",
                    models.JSONField(
                        blank=True, default=dict, help_text="The rest of a SKILL.md's front matter."
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        help_text="With no owner it is shared: everyone may use it.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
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
            name="Summary",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("covers_to", models.IntegerField()),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="summaries",
                        to="agents.conversation",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.run",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "summaries",
            },
        ),
        migrations.AddConstraint(
            model_name="agent",
            constraint=models.UniqueConstraint(fields=("owner", "name"), name="one_agent_a_name"),
        ),
        migrations.AddConstraint(
            model_name="agent",
            constraint=models.UniqueConstraint(
                condition=models.Q(("owner", None)), fields=("name",), name="one_shared_agent_a_name"
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["is_chat", "created_at"], name="conversation_newest"),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("is_chat", True)), fields=["owner", "created_at"], name="chat_of_owner"
            ),
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(
                fields=("task", "lane", "owner"), name="one_conversation_a_thread"
            ),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(
                fields=("conversation", "position"), name="one_message_a_place"
            ),
        ),
        migrations.AddConstraint(
            model_name="question",
            constraint=models.UniqueConstraint(fields=("run", "key", "kind"), name="one_question_a_call"),
        ),
        migrations.AddConstraint(
            model_name="rule",
            constraint=models.UniqueConstraint(fields=("owner", "name"), name="one_rule_a_name"),
        ),
        migrations.AddConstraint(
            model_name="rule",
            constraint=models.UniqueConstraint(
                condition=models.Q(("owner", None)), fields=("name",), name="one_shared_rule_a_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="skill",
            constraint=models.UniqueConstraint(fields=("owner", "name"), name="one_skill_a_name"),
        ),
        migrations.AddConstraint(
            model_name="skill",
            constraint=models.UniqueConstraint(
                condition=models.Q(("owner", None)), fields=("name",), name="one_shared_skill_a_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="summary",
            constraint=models.UniqueConstraint(
                fields=("conversation", "covers_to"), name="one_summary_a_reach"
            ),
        ),
    ]
