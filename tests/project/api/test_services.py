"""Registering, sharing and testing a service of any kind, by REST."""

import pytest
from django.contrib.auth.models import Permission
from jsonschema import Draft202012Validator

from agents.models import Agent
from agents.services.oauth import access_token
from jobs.conf import conf
from jobs.db.secrets import reseal
from jobs.models import Service
from project.api.openapi.generator import _schema
from project.api.support.client import ApiError, call_view
from project.models import Token
from project.upkeep.erasure import erase_user
from tests.harness.board import FIELDS, board_kind
from tests.harness.by_hand import queue
from tests.harness.client import V1
from tests.harness.oauth_server import OAuthServer
from tests.project.bearing import bearing

ALL, ONE = f"{V1}services/", f"{V1}services/quay/"
KEY = {"secrets": {"key": "sesame"}}


@pytest.fixture(autouse=True)
def kind():
    with board_kind() as kind:
        yield kind


@pytest.fixture
def plain(user):
    return bearing(Token(user=user).issue())


@pytest.fixture
def admin(root):
    return bearing(Token(user=root).issue())


def allow(user, *names):
    user.user_permissions.add(*Permission.objects.filter(codename__in=names))


def test_a_kinds_fields_stand_beside_the_others(admin):
    made = admin.post(ALL, FIELDS | KEY | {"pins": 2}).json()
    wanted = FIELDS | {"pins": 2, "glazed": False, "shared": True, "tools": ["board__quay__read"]}
    assert ({name: made[name] for name in wanted}, "sesame" in str(made)) == (wanted, False)
    assert admin.patch(ONE, made).json() == made
    changed = admin.patch(ONE, {"pins": None, "glazed": True}).json()
    assert changed == made | {"pins": 4, "glazed": True, "has_secrets": True}
    assert not admin.patch(ONE, {"mirror_url": "https://b.example"}).json()["has_secrets"]


@pytest.mark.parametrize(
    ("change", "field", "problem"),
    [
        ({"kind": "pigeon"}, "kind", "Choose from: board"),
        ({"kind": ["board"]}, "kind", "Choose from: board"),
        ({"towm": "Cork"}, "towm", "users, town, mirror_url"),
        ({"town": None}, "town", "required"),
        ({"pins": 0}, "pins", "greater than 0"),
        ({"mirror_url": FIELDS["base_url"]}, "mirror_url", "another address"),
        ({"secrets": {"pin": "1"}}, "secrets", "only: key, code"),
        ({"oauth": {"token_url": "https://a.example"}}, "oauth.client_id", "required"),
        ({"oauth": "yes"}, "oauth", "JSON object"),
        ({"everyone": True}, "everyone", "Only its owner"),
        ({"base_url": "https://127.0.0.1/"}, "base_url", "127.0.0.1:443: it is not a public address"),
        ({"base_url": "https://LOCALHOST./"}, "base_url", "not a public address"),
        ({"mirror_url": "imaps://kim@[::1]"}, "mirror_url", "not a public address"),
    ],
)
def test_a_fault_is_reported_on_its_field(plain, change, field, problem):
    assert problem in plain.post(ALL, FIELDS | change).json()["errors"][field][0]


def test_a_listed_private_host_may_have_an_own_service(plain):
    conf.private_hosts = {("127.0.0.1", 993)}
    assert plain.post(ALL, FIELDS | {"base_url": "imaps://kim@127.0.0.1"}).status_code == 201


def test_an_own_service_is_its_owners_alone_and_hides_a_shared_one(plain, admin, django_user_model):
    other = bearing(Token(user=(ann := django_user_model.objects.create_user("ann"))).issue())
    assert (plain.post(ALL, FIELDS).json()["owner"], other.get(ONE).status_code) == ("plain", 404)
    assert plain.post(ALL, FIELDS).json()["errors"] == {"name": ["This name is taken."]}
    assert admin.post(ALL, FIELDS | {"town": "Oban"}).json()["owner"] is None
    assert [each["town"] for each in plain.get(ALL).json()["results"]] == ["Cork"]
    tries = other.get(ONE), other.patch(ONE, {}), other.delete(ONE), other.post(f"{ONE}test/")
    assert {each.status_code for each in tries} == {403}
    allow(ann, "view_service", "change_service")
    assert (other.get(ONE).json()["town"], other.get(f"{ONE}?owner=plain").status_code) == ("Oban", 404)
    assert admin.post(ALL, FIELDS | {"shared": False}).json()["owner"] == "root"
    for change in {"shared": True}, {"kind": "http"}:
        assert "cannot change" in admin.patch(f"{ONE}?owner=plain", change).text
    assert (plain.delete(ONE).status_code, Service.objects.count()) == (204, 2)


def test_only_an_operator_shares_or_registers_other_kinds(plain, admin):
    http = {"name": "api", "base_url": "https://a.example"}
    assert [plain.post(ALL, each).status_code for each in (FIELDS | {"shared": True}, http)] == [403, 403]
    assert "only be a shared one" in admin.post(ALL, http | {"shared": False}).json()["errors"]["shared"][0]


def test_some_values_need_a_permission_before_and_after(plain, user):
    assert "jobs.run_on_host" in plain.post(ALL, FIELDS | {"town": "here"}).json()["detail"]
    plain.post(ALL, FIELDS)
    assert (plain.patch(ONE, {"town": "here"}).status_code, plain.get(ONE).json()["town"]) == (403, "Cork")
    Service.objects.update(settings={"town": "here"})
    assert plain.patch(ONE, {"town": "Cork"}).status_code == 403
    allow(user, "run_on_host")
    assert plain.patch(ONE, {"trusted": True}).status_code == 200


def test_a_secret_address_is_never_returned_and_is_kept(plain):
    address = "https://quay.example/private-123/all"
    made = plain.post(ALL, FIELDS | KEY | {"base_url": address}).json()
    assert (made["base_url"], plain.patch(ONE, made).json()) == ("https://quay.example/…", made)
    assert Service.objects.get().base_url == address
    assert "whole address" in plain.post(ALL, made | {"name": "copy"}).text


def test_a_secret_address_is_stored_encrypted(plain, settings):
    address, first_key = "https://quay.example/private-123/all", settings.SECRET_KEY
    plain.post(ALL, FIELDS | {"base_url": address})
    assert "private-123" not in str(Service.objects.values().get())

    settings.SECRET_KEY = "another key"
    (unreadable := Service.objects.get()).save()
    assert unreadable.base_url == "https://quay.example/…"
    settings.SECRET_KEY_FALLBACKS = [first_key]
    reseal()
    settings.SECRET_KEY_FALLBACKS = []
    service = Service.objects.get()
    assert service.base_url == address

    service.base_url = "https://quay.example/open"
    service.save()
    assert Service.objects.values_list("base_url", "sealed_secret_url").get() == (service.base_url, "")


@pytest.mark.parametrize(
    ("change", "ok", "detail"),
    [
        (KEY, True, "plain sees 2 notices."),
        ({}, False, "The key was refused."),
        ({"town": "Nowhere", "base_url": "https://a.example/private"}, False, "https://a.example/… is gone."),
        ({"town": "Atlantis", "timeout": 1}, False, "quay did not answer within 1 s."),
        (KEY | {"town": "Babel"}, False, "The test broke with KeyError. The server's log"),
    ],
)
def test_a_test_names_the_cause(plain, change, ok, detail):
    plain.post(ALL, FIELDS | change)
    trial = plain.post(f"{ONE}test/").json()
    assert (trial["ok"], trial["detail"][: len(detail)]) == (ok, detail)


def test_neither_a_run_nor_a_narrow_token_manages_services(plain, user):
    plain.post(ALL, FIELDS)
    narrow = bearing(Token(user=user, scopes=["read", "run", "approve"]).issue())
    tries = narrow.post(ALL, FIELDS), narrow.patch(ONE, {}), narrow.delete(ONE), narrow.post(f"{ONE}test/")
    assert {each.status_code for each in tries} == {403}
    with pytest.raises(ApiError, match="A run cannot"):
        call_view(user, "PATCH", "service-detail", {"trusted": True}, {"name": "quay"}, auth=queue(user))


def test_erasing_a_user_takes_their_services_and_leaves_their_namesakes(plain, admin, user):
    plain.post(ALL, FIELDS), admin.post(ALL, FIELDS)
    Agent.objects.create(owner=user, name="a", tools=["board__quay__read"])
    erase_user(user)
    assert [each.owner for each in Service.objects.all()] == [None]


def test_a_service_whose_plugin_is_gone_can_be_read_tested_and_deleted(admin):
    Service.objects.create(name="quay", kind="gone", base_url="gone://", settings={"town": "Cork"})
    assert (admin.get(ONE).json()["town"], admin.get(ONE).json()["tools"]) == ("Cork", [])
    assert "No plugin" in admin.post(f"{ONE}test/").json()["detail"]
    assert admin.delete(ONE).status_code == 204


def test_the_kinds_are_listed_and_in_the_schema(plain):
    board = next(
        each for each in plain.get(f"{V1}service-kinds/").json()["results"] if each["name"] == "board"
    )
    assert (board["settings"]["required"], list(board["presets"])) == (["town"], ["Harbour"])
    assert board["tools"] == [{"name": "board__NAME__read", "description": "Read NAME.", "effect": "read"}]
    schemas = _schema.__wrapped__(V1)["components"]["schemas"]
    fits = Draft202012Validator(schemas["ServiceRequest"] | {"components": {"schemas": schemas}}).is_valid
    bodies = FIELDS, FIELDS | {"pins": "two"}, {name: FIELDS[name] for name in FIELDS if name != "town"}
    assert [fits(each) for each in bodies] == [True, False, False]


def test_a_user_connects_their_account_to_a_shared_service(kind, plain, admin, user):
    with OAuthServer() as remote:
        made = admin.post(ALL, FIELDS | {"oauth": remote.for_service(consent=True), "everyone": True})
        assert "CLIENT-SECRET" not in made.text
        route = f"{V1}service-grants/quay/"
        back = remote.consent(plain.post(f"{route}connect/").json()["url"])
        assert back.startswith(made.json()["redirect_uri"])
        assert plain.post(f"{route}callback/", {"url": back}).json()["status"] == "connected"

        async def test(self, service, user):
            return await access_token(service, user)

        kind.test = test  # its queries see this test's transaction only on the request's own connection
        allow(user, "change_service")
        assert plain.post(f"{ONE}test/").json()["detail"] in remote.access
    assert (admin.get(route).json()["status"], plain.delete(route).status_code) == ("disconnected", 204)


def test_only_the_agents_that_would_use_a_service_hold_on_to_it(transactional_db, plain, admin, user):
    tools = {"name": "a", "tools": ["board__quay__read"]}
    plain.post(ALL, FIELDS)
    assert "No service is named" in admin.post(f"{V1}agents/", tools).text
    admin.post(ALL, FIELDS), plain.post(f"{V1}agents/", tools)
    assert [plain.delete(ONE).status_code, plain.patch(ONE, {"name": "pier"}).status_code] == [409, 409]
    assert admin.delete(ONE).status_code == 204
    Agent.objects.filter(owner=user).update(owner=None)
    assert plain.delete(ONE).status_code == 204


@pytest.mark.parametrize(
    "login",
    [
        {"username": "kim"},
        {"oauth": {"token_url": "https://a.example", "client_id": "c", "client_secret": "s"}},
    ],
)
def test_adding_a_login_does_not_reveal_a_calendars_secret_address(plain, login):
    address, path = "https://quay.example/private-123/all", f"{ALL}diary/"
    plain.post(ALL, {"name": "diary", "kind": "calendar", "base_url": address})
    for answer in plain.patch(path, login), plain.patch(path, {"timeout": 5}), plain.get(path):
        assert answer.json()["base_url"] == "https://quay.example/…"
    assert Service.objects.get().base_url == address
    assert "private-123" not in str(Service.objects.values().get())
    another = {"base_url": "https://quay.example/dav/"}
    assert plain.patch(path, another | login).json()["base_url"] == another["base_url"]
