from jobs.models import Task, Trigger, Webhook
from tests.console.pages import page, task_form


def test_a_trigger_names_its_files_only_if_it_passes_files(staff, user):
    downstream = Task.objects.create(owner=user, name="down", kind="errand")
    row = {"TOTAL_FORMS": 1, "0-on": "news", "0-task": downstream.pk, "0-paths": "a.csv\r\ncharts"}
    form = task_form(user, **{f"triggers-{name}": value for name, value in row.items()})
    assert "Turn on Files" in staff.post(page(Task, "add"), form).text
    saved = staff.post(page(Task, "add"), form | {"triggers-0-files": "on"}, follow=True)
    assert Trigger.objects.get().definition() == {"on": "news", "task": "down", "files": ["a.csv", "charts"]}
    assert "with a.csv, charts" in saved.text


def test_a_senders_secret_is_pasted_and_never_shown(staff, user):
    row = {"TOTAL_FORMS": 1, "0-signature": "stripe", "0-per_minute": 5, "0-secret": "whsec_from-stripe"}
    form = task_form(user, **{f"webhook-{name}": value for name, value in row.items()})
    saved = staff.post(page(Task, "add"), form, follow=True)
    assert (Webhook.objects.get().secret, "from-stripe" in saved.text) == ("whsec_from-stripe", False)
