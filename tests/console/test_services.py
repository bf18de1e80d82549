"""A service's form, which is made from its kind, and the steps after it."""

import pytest
from django.contrib.auth.models import Permission

from agents.models import Agent
from jobs.models import Service
from jobs.models.service import SERVICE_KINDS
from tests.console.pages import page
from tests.harness.board import FIELDS, board_kind

ADD = "/admin/jobs/service/add/"
OAUTH = {"oauth.token_url": "https://login.example/token", "oauth.client_id": "crew"}


@pytest.fixture(autouse=True)
def kind():
    with board_kind() as kind:
        yield kind


@pytest.fixture
def typed(user):
    return FIELDS | {"timeout": 60, "owner": user.pk, "secrets.key": "sesame"}


def errors(response):
    return {name: each[0] for name, each in response.context["adminform"].errors.items()}


def test_a_user_chooses_a_preset_registers_tests_and_gives_it_to_an_agent(staff, user, typed):
    offered = staff.get(ADD).text
    assert ("preset=Harbour" in offered, "kind=http" in offered) == (True, False)
    form = staff.get(f"{ADD}?kind=board&preset=Harbour").text
    for part in ('value="Oban"', "login.example/token", "Ask the harbour", "Mirror URL", "&lt;b&gt;stands"):
        assert part in form
    assert ('name="everyone"' in form, "/jobs/mcpgrant/callback/" in form) == (False, True)
    shown = staff.post(f"{ADD}?kind=board", typed | {"pins": "2", "glazed": "true"}, follow=True).text
    service = Service.objects.get()
    assert (service.owner, service.settings) == (user, {"town": "Cork", "pins": 2, "glazed": True})
    assert ("board__quay__read" in shown, "sesame" in shown) == (True, False)
    assert staff.post(page(Service, "test", service.pk)).json() == {"said": "It works. plain sees 2 notices."}
    Agent.objects.create(owner=user, name="clerk", tools=["read_file"])
    for name in "", "clerk", "clerk":
        staff.post(page(Service, "give", service.pk), {"agent": name})
    assert dict(Agent.objects.filter(owner=user).values_list("name", "tools")) == {
        "quay": ["board__quay__read"],
        "clerk": ["read_file", "board__quay__read"],
    }


@pytest.mark.parametrize(
    ("change", "field", "problem"),
    [
        ({"town": ""}, "town", "required"),
        ({"base_url": ""}, "base_url", "required"),
        ({"pins": "many"}, "pins", "valid integer"),
        ({"mirror_url": "https://127.0.0.1"}, "mirror_url", "not a public address"),
        ({"owner": ""}, "owner", "required"),
        ({"town": "here"}, "__all__", "jobs.run_on_host"),
        (OAUTH, "oauth.client_secret", "Client credentials need it"),
        (OAUTH | {"oauth.token_url": "ftp://a"}, "oauth.token_url", "http or https"),
    ],
)
def test_a_fault_is_shown_on_its_field(staff, typed, change, field, problem):
    assert problem in errors(staff.post(f"{ADD}?kind=board", typed | change))[field]
    assert not Service.objects.exists()


def test_each_secret_is_kept_until_an_address_moves(staff, typed):
    staff.post(f"{ADD}?kind=board", typed | OAUTH | {"secrets.code": "1234", "oauth.client_secret": "s"})
    change, kept = page(Service, "change", Service.objects.get().pk), typed | OAUTH | {"secrets.key": "new"}
    staff.post(change, kept)
    stored = Service.objects.get()
    assert (stored.secrets, stored.client_secret) == ({"key": "new", "code": "1234"}, "s")
    moved = kept | {"mirror_url": "https://b.example"}
    assert errors(staff.post(change, moved)).keys() == {"secrets.code", "oauth.client_secret"}
    staff.post(change, typed | {"mirror_url": "https://b.example", "forget": "on"})
    stored = Service.objects.get()
    assert (stored.secrets, stored.client_secret, stored.oauth) == ({"key": "sesame"}, "", {})


def test_a_secret_address_is_not_shown_and_outlasts_a_save(staff, typed):
    address = "https://quay.example/private-123"
    shown = staff.post(f"{ADD}?kind=board", typed | {"base_url": address}, follow=True).text
    assert "private-123" not in shown + staff.get(page(Service, "changelist")).text
    change = page(Service, "change", Service.objects.get().pk)
    staff.post(change, typed | {"base_url": "https://quay.example/…", "town": "Oban", "secrets.key": ""})
    stored = Service.objects.get()
    assert (stored.base_url, stored.options.town, stored.secrets) == (address, "Oban", {"key": "sesame"})


def test_a_shared_one_takes_the_permissions_for_services(staff, user, typed):
    shared = Service.objects.create(name="s", base_url="https://a.example", secrets={"K": "sk-secret"})
    change = page(Service, "change", shared.pk)
    assert (staff.get(f"{ADD}?kind=http").status_code, staff.get(change).status_code) == (403, 302)
    user.user_permissions.set(Permission.objects.filter(codename__in=["view_service", "add_service"]))
    assert ("a.example" in (shown := staff.get(change).text), "sk-secret" in shown) == (True, False)
    for view in "change", "test", "delete", "give":
        assert staff.post(page(Service, view, shared.pk), typed).status_code == 403
    assert errors(staff.post(f"{ADD}?kind=http", typed | {"name": "s"})) == {"name": "This name is taken."}
    staff.post(f"{ADD}?kind=board", typed | {"owner": "", "everyone": "on"})
    assert Service.objects.get(kind="board").shared


@pytest.mark.parametrize("name", sorted(SERVICE_KINDS))
def test_every_kind_has_a_form_for_each_preset_that_refuses_a_bad_address(client, root, name):
    client.force_login(root)
    for preset, fields in {"": {}, **SERVICE_KINDS[name].presets}.items():
        form = client.get(ADD, {"kind": name, "preset": preset}).context["adminform"].form
        assert fields.keys() - {"advice", "oauth"} <= form.fields.keys()
        typed = {each.name: each.value() or "" for each in form if each.name != "users"} | {"name": "a"}
        for address in "nowhere", "https://[", "https://a.example:port/":
            assert errors(client.post(f"{ADD}?kind={name}", typed | {"base_url": address}))
    assert not Service.objects.exists()


@pytest.mark.parametrize("name", sorted(SERVICE_KINDS))
def test_every_field_of_a_kind_can_be_typed_in(client, root, name):
    client.force_login(root)
    form = client.get(f"{ADD}?kind={name}").text
    assert [each for each in SERVICE_KINDS[name].settings.model_fields if f'name="{each}' not in form] == []


def test_an_operator_is_told_how_to_register_one_on_a_private_host(staff, user, typed):
    typed |= {"mirror_url": "https://127.0.0.1"}
    assert "clear Owner" not in staff.post(f"{ADD}?kind=board", typed).text
    user.user_permissions.add(Permission.objects.get(codename="add_service"))
    refused = staff.post(f"{ADD}?kind=board", typed).text
    assert ("Or clear Owner to make it shared." in refused, "Nobody: it is shared" in refused) == (True, True)
    assert ">iCloud<" in staff.get(ADD).text


def test_a_user_name_does_not_reveal_a_calendars_secret_address(staff, user):
    address = "https://quay.example/private-123"
    diary = Service.objects.create(owner=user, name="diary", kind="calendar", base_url=address)
    typed = {"name": "diary", "base_url": diary.shown_url, "username": "kim", "timeout": 60}
    change = page(Service, "change", diary.pk)
    assert "private-123" not in staff.post(change, typed, follow=True).text + staff.get(change).text
    assert Service.objects.values_list("settings").get() == ({"username": "kim"},)
    assert Service.objects.get().base_url == address
