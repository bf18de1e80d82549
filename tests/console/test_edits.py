"""Nothing that is typed, uploaded or shown only once is lost without a word."""

import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from agents.models import Rule, Skill
from jobs.conf import conf
from jobs.models import Destination, ServiceAccount, Task, Webhook
from project.console.routes import address_of
from project.upkeep import maintenance
from tests.console.pages import page, task_form
from tests.harness.samples import zipped

URL = "https://example.com/a"


@pytest.fixture(autouse=True)
def home(tmp_path):
    conf.home = tmp_path


def skill_zip(name, script="table.py"):
    skill = f"---\nname: {name}\ndescription: Tables of {name}.\n---\nRun the script."
    return SimpleUploadedFile("a.zip", zipped({"a/SKILL.md": skill, f"a/{script}": "print(1)"}))


def hidden(response, name):
    return {name: re.search(rf'name="{name}" value="([^"]+)"', response.text)[1]}


def as_shown(response):
    """What the skill's form would send again."""
    form = response.context["adminform"].form
    names = ("owner", "name", "description", "text", "tools", "metadata")
    return {name: form[name].value() for name in names} | hidden(response, "kept_file")


@pytest.fixture
def refused(staff, user):
    response = staff.post(page(Skill, "add"), {"file": skill_zip("tides")})
    assert list(response.context["adminform"].form.errors) == ["owner"]
    response.context["adminform"].form.data["owner"] = user.pk
    return response


def test_an_upload_replaces_only_its_owners_skill_of_its_own_name(staff, user, root):
    def upload(name, script, /, **typed):
        return staff.post(page(Skill, "add"), {"owner": user.pk, "file": skill_zip(name, script), **typed})

    for owner in None, root, user:
        own = Skill.objects.create(owner=owner, name="tides", description="Old.", text="Old.")
    assert "This name is taken" in upload("winds", "gusts.py", name="tides").text
    assert [upload("tides", "a.py", owner=other).status_code for other in ("", root.pk)] == [200, 200]
    upload("tides", "first.py")
    assert "replaced the earlier version" in staff.get(upload("tides", "second.py").url).text
    own.refresh_from_db()
    assert (own.text, own.paths) == ("Run the script.", ["second.py"])
    assert (Skill.objects.count(), Skill.objects.filter(text="Old.").count()) == (3, 2)


def test_a_skills_zip_outlasts_any_number_of_refusals(staff, refused):
    again = staff.post(page(Skill, "add"), as_shown(refused) | {"name": ""})
    staff.post(page(Skill, "add"), as_shown(again) | {"name": "ebbs"})
    assert Skill.objects.get(name="ebbs").paths == ["table.py"]


def test_another_zip_replaces_the_kept_one_but_not_what_was_typed(staff, refused):
    changes = {"text": "My own words.", "file": skill_zip("winds", "gusts.py")}
    staff.post(page(Skill, "add"), as_shown(refused) | changes)
    skill = Skill.objects.get(name="winds")
    assert (skill.description, skill.text, skill.paths) == ("Tables of winds.", "My own words.", ["gusts.py"])


def test_a_zip_that_is_gone_or_another_users_is_asked_for_again(staff, user, root, refused):
    def send(by):
        staff.force_login(by)
        return staff.post(page(Skill, "add"), as_shown(refused) | {"name": "ebbs"}).text

    assert "no longer kept" in send(root)
    maintenance.prune(timezone.now() + timedelta(days=2))
    assert "no longer kept" in send(user)
    assert not Skill.objects.exists()


def test_a_form_that_was_open_during_another_save_is_refused_once(staff, user):
    rule = Rule.objects.create(owner=user, name="r", when="a", text="First.")
    fields = {"owner": user.pk, "name": "r", "when": "b", "text": "First."}
    opened = hidden(staff.get(address_of(rule)), "seen")
    Rule.objects.update(text="A colleague's.")
    stale = staff.post(address_of(rule), fields | opened)
    assert ("since you opened it, in: Text." in stale.text, Rule.objects.get().when) == (True, "a")
    staff.post(address_of(rule), fields | hidden(stale, "seen"))
    assert Rule.objects.get().when == "b"


@pytest.fixture
def task(user):
    task = Task.objects.create(owner=user, name="t", kind="errand")
    Webhook.objects.create(task=task)
    Destination.objects.create(task=task, url=URL)
    task.save()
    return task


def shown_secrets(response):
    return re.findall("<code data-secret>(.*?)</code>", response.text)


def stored():
    return [Destination.objects.get().secret, Webhook.objects.get().secret]


@pytest.mark.parametrize(("index", "inline"), [(0, "destinations"), (1, "webhook")])
def test_one_secret_is_renewed_and_shown_only_if_the_form_is_saved(staff, user, task, index, inline):
    before, fields = stored(), task_form(user) | {f"{inline}-0-renew": "on"}
    for name, row in (("destinations", task.destinations.get()), ("webhook", task.webhook)):
        fields |= {f"{name}-TOTAL_FORMS": 1, f"{name}-INITIAL_FORMS": 1, f"{name}-0-id": row.pk}
    fields |= {"destinations-0-url": URL, "destinations-0-on": "always"}
    fields |= {"webhook-0-signature": "standard", "webhook-0-per_minute": 60}
    assert (shown_secrets(staff.post(address_of(task), fields | {"cron": "never"})), stored()) == ([], before)
    (new,) = shown_secrets(staff.post(address_of(task), fields, follow=True))
    assert (stored()[index], stored()[1 - index], new in before) == (new, before[1 - index], False)


def test_a_restore_shows_the_secrets_that_it_makes(staff, task):
    wired = task.revision
    for model in (Webhook, Destination):
        model.objects.all().delete()
    Task.objects.get().save()
    staff.post(address_of(task, "restore"), {"revision": wired})
    assert shown_secrets(staff.get(address_of(task))) == stored()


def test_an_owner_who_may_no_longer_edit_can_read_the_task_but_renew_nothing(staff, task, root):
    Task.objects.update(run_as=ServiceAccount.objects.create(user=root))
    response = staff.get(address_of(task))
    assert (URL in response.text, 'name="webhook-0-renew"' in response.text) == (True, False)
