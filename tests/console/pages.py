"""Where the console's pages are, and what is typed into them."""

from django.urls import reverse

from jobs.models import Task

MARKUP = "<script>alert(1)</script>"


def page(model, name, *args):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{name}", args=args)


def task_form(user, **changes):
    fields = {
        "owner": user.pk,
        "name": "t",
        "kind": "errand",
        "timezone": "UTC",
        "cron": "@daily",
    }
    fields |= {
        name: getattr(Task(), name) for name in ("overlap", "catch_up", "catch_up_window", "conversation")
    }
    fields |= {
        "enabled": "on",
        "initial-enabled": "True",
        "retries": 0,
        "retry_delay": 1,
        "pause_after": 5,
        "state": "{}",
        "initial-state": "{}",
    }
    for inline in ("triggers", "destinations", "webhook"):
        fields |= {f"{inline}-TOTAL_FORMS": 0, f"{inline}-INITIAL_FORMS": 0}
    return fields | changes
