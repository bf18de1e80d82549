import uuid
from decimal import Decimal

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import jobs.models.task
import jobs.network


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Beat",
            fields=[
                ("name", models.CharField(max_length=300, primary_key=True, serialize=False)),
                ("seen_at", models.DateTimeField(help_text="On the database's clock.")),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=100)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("waiting", "Waiting"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("aborted", "Aborted"),
                            ("skipped", "Skipped"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("input", models.JSONField()),
                ("result", models.JSONField(null=True)),
                ("error", models.JSONField(null=True)),
                ("activity", models.CharField(default="", max_length=200)),
                (
                    "attended",
                    models.BooleanField(
                        default=False, help_text="A person is there. Its children may outlive it."
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        default="", help_text="Unique for its parent or its task.", max_length=100
                    ),
                ),
                ("scheduled_for", models.DateTimeField(null=True)),
                (
                    "context",
                    models.JSONField(default=dict, help_text="From a trigger, a webhook or a precheck."),
                ),
                (
                    "thread",
                    models.CharField(
                        default="", help_text="The task's conversation that it continues.", max_length=200
                    ),
                ),
                (
                    "admitted",
                    models.BooleanField(
                        default=False, help_text="It has passed its task's ceilings and precheck."
                    ),
                ),
                ("precheck_digest", models.CharField(default="", max_length=64)),
                (
                    "new_state",
                    models.JSONField(help_text="Becomes its task's state if it succeeds.", null=True),
                ),
                ("silent", models.BooleanField(default=False, help_text="It has nothing to report.")),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                ("cached_tokens", models.BigIntegerField(default=0)),
                (
                    "cost",
                    models.DecimalField(decimal_places=9, help_text="US dollars.", max_digits=18, null=True),
                ),
                ("budgets", models.JSONField(default=list, help_text="The runs whose budgets it draws on.")),
                ("guard", models.UUIDField(help_text="The lock that every write to its tree takes first.")),
                (
                    "lane",
                    models.CharField(default="", help_text="A lane's runs go one at a time.", max_length=100),
                ),
                ("behind", models.BooleanField(default=False, help_text="Another run holds its lane.")),
                ("celery_id", models.UUIDField(null=True)),
                ("published_at", models.DateTimeField(null=True)),
                (
                    "fence",
                    models.UUIDField(help_text="Made by each claim, and checked by each write.", null=True),
                ),
                ("writes", models.IntegerField(default=0, help_text="Committed by the present attempt.")),
                ("attempts", models.IntegerField(default=1, help_text="One, plus the takeovers.")),
                (
                    "retries",
                    models.IntegerField(
                        default=0, help_text="Tries that failed and were followed by another."
                    ),
                ),
                (
                    "stalls",
                    models.IntegerField(default=0, help_text="Takeovers since it last made progress."),
                ),
                (
                    "stop",
                    models.JSONField(help_text="The error that it has been told to end with.", null=True),
                ),
                (
                    "woken",
                    models.BooleanField(default=False, help_text="Something arrived while it was running."),
                ),
                ("wake_at", models.DateTimeField(null=True)),
                ("deadline", models.DateTimeField(null=True)),
                (
                    "owed",
                    models.JSONField(
                        default=list, help_text="The run_finished receivers that have yet to succeed."
                    ),
                ),
                ("settle_at", models.DateTimeField(help_text="When those are tried again.", null=True)),
                ("rolled_up", models.BooleanField(default=False, help_text="It is in the daily totals.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "cause",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="effects",
                        to="jobs.run",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="children",
                        to="jobs.run",
                    ),
                ),
                (
                    "principal",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=300)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(help_text="On the database's clock.")),
            ],
        ),
        migrations.CreateModel(
            name="Budget",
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
                ("max_tokens", models.BigIntegerField(null=True)),
                ("max_cost", models.DecimalField(decimal_places=9, max_digits=18, null=True)),
                ("max_seconds", models.FloatField(null=True)),
                ("tokens", models.BigIntegerField(default=0)),
                ("cost", models.DecimalField(decimal_places=9, default=0, max_digits=18)),
                ("seconds", models.FloatField(default=0, help_text="In model calls and tools.")),
            ],
        ),
        migrations.CreateModel(
            name="Command",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("argv", models.JSONField()),
                ("cwd", models.TextField()),
                ("host", models.CharField(max_length=300)),
                (
                    "exit_code",
                    models.IntegerField(help_text="Empty if it was cut off, or is still running.", null=True),
                ),
                ("output_bytes", models.BigIntegerField(default=0)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="commands", to="jobs.run"
                    ),
                ),
            ],
            options={
                "permissions": [
                    ("run_on_host", "Can run programs on the host, which equals superuser"),
                    ("use_sandbox_network", "Can give the sandbox the host's network"),
                ],
            },
        ),
        migrations.CreateModel(
            name="McpServer",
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
                ("everyone", models.BooleanField(default=False, help_text="Everyone may use it.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "url",
                    models.CharField(
                        blank=True,
                        help_text="Streamable HTTP.",
                        max_length=500,
                        validators=[jobs.network.validate_url],
                        verbose_name="URL",
                    ),
                ),
                (
                    "argv",
                    models.JSONField(
                        blank=True, default=list, help_text="Or a program that speaks MCP on stdio."
                    ),
                ),
                (
                    "effects",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text='{"TOOL": "read", "*": "mutate"}. Otherwise as the server says, or destructive.',
                    ),
                ),
                (
                    "timeout",
                    models.IntegerField(
                        default=120,
                        help_text="Seconds, for an agent's call.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                    ),
                ),
                ("sealed_secrets_json", models.TextField(default="", editable=False)),
                (
                    "users",
                    models.ManyToManyField(
                        blank=True, help_text="Who else, besides superusers.", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "verbose_name": "MCP server",
            },
        ),
        migrations.CreateModel(
            name="NotificationTarget",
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
                ("everyone", models.BooleanField(default=False, help_text="Everyone may use it.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("sealed_url", models.TextField(editable=False)),
                (
                    "users",
                    models.ManyToManyField(
                        blank=True, help_text="Who else, besides superusers.", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Secret",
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
                                "\\A(?!NIGHTCREW_)[A-Za-z_][A-Za-z0-9_]*\\Z",
                                "Give the name of an environment variable, such as API_KEY, that does not begin with NIGHTCREW_.",
                            )
                        ],
                    ),
                ),
                ("sealed_value", models.TextField(editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="secrets",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ServiceAccount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "members",
                    models.ManyToManyField(
                        blank=True, related_name="service_accounts", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="service_account",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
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
                ("kind", models.CharField(max_length=100)),
                ("input", models.JSONField(blank=True, default=dict)),
                ("enabled", models.BooleanField(default=True, help_text="If not, only Run now starts it.")),
                ("cron", models.CharField(blank=True, max_length=500)),
                ("at", models.DateTimeField(blank=True, help_text="Or one time only.", null=True)),
                ("timezone", models.CharField(default="UTC", max_length=64)),
                (
                    "paused",
                    models.BooleanField(
                        default=False, help_text="Stops the schedule, but not triggers or webhooks."
                    ),
                ),
                (
                    "overlap",
                    models.CharField(
                        choices=[
                            ("skip", "Skip the tick"),
                            ("queue", "Queue it"),
                            ("replace", "Abort the earlier run"),
                            ("allow", "Run both"),
                        ],
                        default="skip",
                        help_text="When a tick finds an earlier run live.",
                        max_length=10,
                    ),
                ),
                (
                    "catch_up",
                    models.CharField(
                        choices=[
                            ("once", "Run the last missed tick"),
                            ("all", "Run every missed tick"),
                            ("none", "Run none"),
                        ],
                        default="once",
                        help_text="After a time with no beat running.",
                        max_length=10,
                    ),
                ),
                (
                    "catch_up_window",
                    models.IntegerField(
                        default=3600,
                        help_text="Seconds.",
                        validators=[
                            django.core.validators.MinValueValidator(60),
                            django.core.validators.MaxValueValidator(31622400),
                        ],
                    ),
                ),
                (
                    "timeout",
                    models.IntegerField(
                        blank=True,
                        help_text="Seconds, for each try.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2592000),
                        ],
                    ),
                ),
                (
                    "retries",
                    models.IntegerField(
                        default=0,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(20),
                        ],
                    ),
                ),
                (
                    "retry_delay",
                    models.IntegerField(
                        default=10,
                        help_text="Seconds. It doubles.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(86400),
                        ],
                    ),
                ),
                (
                    "daily_cost_limit",
                    models.DecimalField(
                        blank=True,
                        decimal_places=4,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                    ),
                ),
                (
                    "monthly_cost_limit",
                    models.DecimalField(
                        blank=True,
                        decimal_places=4,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                    ),
                ),
                (
                    "pause_after",
                    models.IntegerField(
                        default=5,
                        help_text="Failures in a row. 0 means never.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                    ),
                ),
                (
                    "precheck",
                    models.JSONField(blank=True, help_text='{"url": "…"} or {"argv": ["…"]}', null=True),
                ),
                (
                    "conversation",
                    models.CharField(
                        choices=[
                            ("fresh", "Start afresh each time"),
                            ("continue", "Continue one conversation"),
                        ],
                        default="fresh",
                        max_length=10,
                    ),
                ),
                (
                    "may_ask",
                    models.BooleanField(
                        default=False, help_text="Its agent may ask a question, and wait a day for it."
                    ),
                ),
                (
                    "keep_workspace",
                    models.BooleanField(default=False, help_text="Its runs share one folder of files."),
                ),
                (
                    "state",
                    models.JSONField(blank=True, default=dict, validators=[jobs.models.task.validate_state]),
                ),
                ("precheck_digest", models.CharField(default="", editable=False, max_length=64)),
                (
                    "failures",
                    models.IntegerField(default=0, editable=False, verbose_name="failures in a row"),
                ),
                ("next_run_at", models.DateTimeField(db_index=True, editable=False, null=True)),
                ("last_run_at", models.DateTimeField(editable=False, null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "run_as",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="jobs.serviceaccount",
                    ),
                ),
                ("secrets", models.ManyToManyField(blank=True, related_name="tasks", to="jobs.secret")),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="charged_to",
            field=models.ForeignKey(
                db_index=False,
                help_text="Whose ceilings apply.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="jobs.task",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="task",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="runs",
                to="jobs.task",
            ),
        ),
        migrations.CreateModel(
            name="Destination",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "on",
                    models.CharField(
                        choices=[("success", "Success"), ("error", "Error"), ("always", "Always")],
                        default="always",
                        max_length=10,
                    ),
                ),
                (
                    "url",
                    models.CharField(
                        blank=True,
                        max_length=2000,
                        validators=[jobs.network.validate_public_url],
                        verbose_name="URL",
                    ),
                ),
                ("sealed_secret", models.TextField(default="", editable=False)),
                (
                    "target",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="jobs.notificationtarget",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="destinations",
                        to="jobs.task",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Trigger",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "on",
                    models.CharField(
                        choices=[("success", "Success"), ("error", "Error"), ("always", "Always")],
                        default="success",
                        max_length=10,
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="triggered_by",
                        to="jobs.task",
                    ),
                ),
                (
                    "upstream",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="triggers", to="jobs.task"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("address", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                (
                    "signature",
                    models.CharField(
                        choices=[("standard", "Standard Webhooks"), ("github", "GitHub")],
                        default="standard",
                        max_length=10,
                    ),
                ),
                ("sealed_secret", models.TextField(default="", editable=False)),
                (
                    "only",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text='Fields that the payload must match: {"action": ["opened"]}.',
                    ),
                ),
                (
                    "conversation_field",
                    models.CharField(
                        blank=True,
                        help_text="Each value of it, such as issue.number, has a conversation.",
                        max_length=200,
                    ),
                ),
                (
                    "per_minute",
                    models.IntegerField(
                        default=60,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                    ),
                ),
                (
                    "task",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="webhook", to="jobs.task"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="worker",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="runs",
                to="jobs.worker",
            ),
        ),
        migrations.CreateModel(
            name="DailyRuns",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                (
                    "task",
                    models.CharField(
                        help_text="The name of the task that it was charged to, if any.", max_length=100
                    ),
                ),
                ("kind", models.CharField(max_length=100)),
                ("status", models.CharField(max_length=10)),
                ("count", models.BigIntegerField(default=0)),
                (
                    "principal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "daily runs",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("day", "principal", "task", "kind", "status"), name="one_count_a_day"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="DailyUsage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                (
                    "task",
                    models.CharField(
                        help_text="The name of the task that it was charged to, if any.", max_length=100
                    ),
                ),
                ("model", models.CharField(max_length=400)),
                ("calls", models.BigIntegerField(default=0)),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                ("cached_tokens", models.BigIntegerField(default=0)),
                (
                    "cost",
                    models.DecimalField(decimal_places=9, default=0, help_text="US dollars.", max_digits=18),
                ),
                (
                    "unpriced_calls",
                    models.BigIntegerField(default=0, help_text="Their cost is not known, and not in cost."),
                ),
                (
                    "principal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "daily usage",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("day", "principal", "task", "model"), name="one_usage_a_day"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("type", models.CharField(max_length=40)),
                ("cause", models.BigIntegerField(help_text="The id of the event that led to it.", null=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("data", models.JSONField(default=dict)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="jobs.run",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["run", "id"], name="event_of_run"),
                    models.Index(
                        condition=models.Q(("type", "tool_call")), fields=["id"], name="event_audited"
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="secret",
            constraint=models.UniqueConstraint(fields=("owner", "name"), name="one_secret_a_name"),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(fields=("owner", "name"), name="one_task_a_name"),
        ),
        migrations.AddConstraint(
            model_name="destination",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("target__isnull", False), ("url", "")),
                    models.Q(models.Q(("url", ""), _negated=True), ("target", None)),
                    _connector="OR",
                ),
                name="a_url_or_a_target",
                violation_error_message="Give either a url or a target.",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["created_at"], name="run_newest"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["finished_at"], name="run_by_end"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["principal", "created_at"], name="run_of_principal"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["task", "created_at"], name="run_of_task"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["charged_to", "finished_at"], name="run_charges"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["status", "principal", "attended", "created_at"], name="run_by_status"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "created_at"], name="run_of_status"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["kind", "created_at"], name="run_of_kind"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status__in", ("queued", "running", "waiting"))),
                fields=["guard"],
                name="run_live_in_guard",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("rolled_up", False)), fields=["finished_at"], name="run_to_roll_up"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("settle_at__isnull", False)), fields=["settle_at"], name="run_unsettled"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("scheduled_for__isnull", False)),
                fields=("task", "scheduled_for"),
                name="one_run_a_tick",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key", ""), _negated=True),
                fields=("task", "key"),
                name="one_run_a_delivery",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key", ""), _negated=True),
                fields=("parent", "key"),
                name="one_child_a_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("behind", False),
                    ("status__in", ("queued", "running", "waiting")),
                    models.Q(("lane", ""), _negated=True),
                ),
                fields=("lane",),
                name="one_holder_a_lane",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("finished_at", None), ("status__in", ("queued", "running", "waiting"))),
                    models.Q(
                        models.Q(("status__in", ("queued", "running", "waiting")), _negated=True),
                        ("finished_at__isnull", False),
                    ),
                    _connector="OR",
                ),
                name="ended_runs_have_an_end",
            ),
        ),
    ]
