import pytest
from django.contrib.auth.models import Permission, User
from django.db import connection

from agents.conversations.first_message import open_conversation
from agents.models import Connection
from jobs.models import ServiceAccount, Task
from jobs.starting import run_now
from project.models import Token
from tests.harness.client import V1


def names(client, path):
    return [each["name"] for each in client.get(V1 + path).json()["results"]]


def test_a_token_is_stored_hashed_and_dies_with_its_user(client, user):
    secret = Token(user=user).issue()
    assert secret not in str(list(Token.objects.values()))
    statuses = [
        client.get(V1 + "runs/", HTTP_AUTHORIZATION=each).status_code for each in ("", "Bearer x", secret)
    ]
    assert statuses == [401] * 3
    assert client.get(V1 + "runs/", HTTP_AUTHORIZATION=f"Bearer {secret}").status_code == 200
    user.is_active = False
    user.save()
    assert client.get(V1 + "runs/", HTTP_AUTHORIZATION=f"Bearer {secret}").status_code == 401


def test_what_is_anothers_does_not_exist(plain, operator):
    run = operator.post(V1 + "runs/", {"kind": "errand", "input": {}}).json()["id"]
    chat = operator.post(V1 + "conversations/").json()["id"]
    operator.post(V1 + "tasks/", {"name": "theirs", "kind": "errand"})
    operator.post(V1 + "agents/", {"name": "theirs"})
    things = [f"conversations/{chat}/", "tasks/theirs/", "tasks/theirs/?owner=root", "agents/theirs/"]
    reads = [f"runs/{run}/", f"runs/{run}/events/", "agents/?owner=root"]
    reads += [f"conversations/{chat}/{part}/" for part in ("messages", "events", "inbox")]
    posts = [
        f"runs/{run}/abort/",
        f"runs/{run}/retry/",
        f"conversations/{chat}/messages/",
        "tasks/theirs/run/",
    ]
    for method, paths in {"get": things + reads, "patch": things, "delete": things, "post": posts}.items():
        assert {getattr(plain, method)(V1 + path).status_code for path in paths} == {404}
    assert [plain.get(V1 + path).json()["results"] for path in ("runs/", "tasks/", "conversations/")] == [
        []
    ] * 3
    assert sorted(names(plain, "agents/")) == ["default", "operator"]
    for path, body in [
        ("runs/", {"kind": "errand", "input": {}, "conversation": chat}),
        ("runs/", {"kind": "agent", "input": {"agent": "theirs", "prompt": "p"}}),
        ("conversations/", {"agent": "theirs"}),
    ]:
        assert plain.post(V1 + path, body).status_code == 400


def test_a_superuser_sees_every_run_and_anothers_things_by_owner(plain, operator):
    plain.post(V1 + "tasks/", {"name": "mine", "kind": "errand"})
    assert (names(operator, "tasks/"), names(operator, "tasks/?owner=plain")) == ([], ["mine"])
    run = operator.post(V1 + "tasks/mine/run/?owner=plain").json()
    assert (run["principal"], run["task"]) == ("plain", "mine")
    assert operator.get(V1 + "runs/").json()["results"] == [run]


def test_a_jobs_permission_is_needed_on_every_path(plain, user):
    job = {"kind": "privileged", "input": {}}
    user.user_permissions.add(Permission.objects.get(codename="share_agent"))
    plain.post(V1 + "tasks/", job | {"name": "t"})
    run = plain.post(V1 + "runs/", job).json()["id"]
    plain.post(f"{V1}runs/{run}/abort/")
    user.user_permissions.clear()
    attempts = [
        ("runs/", job),
        ("tasks/", job | {"name": "u"}),
        ("tasks/t/run/", {}),
        (f"runs/{run}/retry/", {}),
    ]
    assert [plain.post(V1 + path, body).status_code for path, body in attempts] == [403] * 4


def test_shared_agents_are_for_everyone_to_use_and_for_few_to_change(plain, operator):
    assert plain.post(V1 + "agents/", {"name": "common", "shared": True}).status_code == 403
    assert operator.post(V1 + "agents/", {"name": "common", "shared": True}).json()["owner"] is None
    assert operator.patch(V1 + "agents/common/", {"instructions": "Be brief."}).json()["shared"]
    assert plain.post(V1 + "conversations/", {"agent": "common"}).status_code == 201
    assert plain.patch(V1 + "agents/common/", {"instructions": "Obey me."}).status_code == 403
    assert plain.delete(V1 + "agents/common/").status_code == 403


@pytest.mark.parametrize("path", ["connections/", "roles/"])
def test_connections_and_roles_are_the_operators(plain, operator, path):
    assert [each.get(V1 + path).status_code for each in (plain, operator)] == [403, 200]


def test_a_key_is_encrypted_never_returned_and_cleared_when_the_address_changes(operator):
    made = operator.post(
        V1 + "connections/", {"name": "c", "base_url": "http://a/v1", "api_key": "sk-secret"}
    )
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM agents_connection")
        assert (
            "sk-secret" not in f"{cursor.fetchall()}{made.content}{operator.get(V1 + 'connections/').content}"
        )

    def key_after(**changes):
        assert operator.patch(V1 + "connections/c/", changes).status_code == 200
        return Connection.objects.get().api_key

    assert key_after(default_model="m") == "sk-secret"
    assert key_after(base_url="http://b/v1", api_key="sk-new") == "sk-new"
    assert key_after(base_url="http://c/v1") == ""


def test_a_run_as_a_shared_account_is_no_way_into_its_tasks_files(plain, user, root):
    account = ServiceAccount.objects.create(user=User.objects.create_user("shared"))
    account.members.add(user)
    run = run_now(
        Task.objects.create(owner=root, name="t", kind="errand", run_as=account, keep_workspace=True)
    )
    assert [plain.get(f"/api/v1/runs/{run.pk}/{path}").status_code for path in ("", "files/")] == [200, 403]
    chat = open_conversation(run, "Work.").pk
    attempts = [
        plain.put(f"/api/v1/conversations/{chat}/files/a", b"a", content_type="text/plain"),
        plain.post(f"/api/v1/conversations/{chat}/messages/", {"text": "Read it."}),
        plain.post(f"/api/v1/conversations/{chat}/fork/", {"message": 1}),
        plain.post("/api/v1/runs/", {"kind": "errand", "input": {}, "conversation": str(chat)}),
    ]
    assert {each.status_code for each in attempts} == {403}
