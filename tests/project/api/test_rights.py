"""Host programs, service accounts and the operator's integrations, on every path that leads to them."""

import pytest
from django.contrib.auth.models import Permission, User
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from tests.harness.client import V1

COMMAND = {"kind": "command", "input": {"argv": ["true"]}}


def test_a_plain_user_reaches_no_program_on_the_host(plain, user):
    user.user_permissions.add(Permission.objects.get(codename="add_mcpserver"))
    plain.post(V1 + "tasks/", {"name": "mine", "kind": "errand"})
    refusals = [
        plain.post(V1 + "runs/", COMMAND),
        plain.post(V1 + "tasks/", COMMAND | {"name": "t"}),
        plain.patch(V1 + "tasks/mine/", COMMAND),
        plain.patch(V1 + "tasks/mine/", {"precheck": {"argv": ["true"]}}),
        plain.post(V1 + "mcp-servers/", {"name": "m", "argv": ["true"]}),
    ]
    assert [(each.status_code, "jobs.run_on_host" in each.json()["detail"]) for each in refusals] == [
        (403, True)
    ] * 5
    assert plain.post(V1 + "mcp-servers/", {"name": "m", "url": "http://tools/mcp"}).status_code == 201


def test_a_service_account_is_for_its_members_alone(plain, operator):
    account = {"name": "deployer", "permissions": ["jobs.run_on_host"]}
    task = COMMAND | {"name": "t", "run_as": "deployer"}
    assert plain.post(V1 + "service-accounts/", account).status_code == 403
    operator.post(V1 + "service-accounts/", account)
    assert plain.post(V1 + "tasks/", task).status_code == 403

    assert operator.patch(V1 + "service-accounts/deployer/", {"members": ["plain"]}).json() == account | {
        "members": ["plain"]
    }
    assert plain.post(V1 + "tasks/", task).json()["run_as"] == "deployer"
    assert plain.post(V1 + "agents/?owner=deployer", {"name": "its-own"}).json()["owner"] == "deployer"
    run = plain.post(V1 + "tasks/t/run/").json()
    assert plain.get(f"{V1}runs/{run['id']}/").json()["principal"] == "deployer"

    operator.patch(V1 + "service-accounts/deployer/", {"members": []})
    trigger = {"name": "u", "kind": "errand", "triggers": [{"on": "always", "task": "t"}]}
    assert plain.patch(V1 + "tasks/t/", {"cron": "@daily"}).status_code == 403
    assert plain.post(V1 + "tasks/t/run/", {"input": {"argv": ["id"]}}).status_code == 403
    assert plain.post(V1 + "tasks/", trigger).status_code == 403
    assert plain.patch(V1 + "agents/its-own/?owner=deployer", {}).status_code == 404
    assert plain.post(f"{V1}runs/{run['id']}/retry/").status_code == 404


@pytest.mark.parametrize("taken", [{"members": []}, {"permissions": []}])
def test_a_right_that_is_taken_away_stops_a_triggered_run(stack, api, taken):
    name = f"robot-{next(iter(taken))}"
    member = stack.user(f"{name}-member")
    api.post("service-accounts/", name=name, members=[f"{name}-member"], permissions=["jobs.run_on_host"])
    downstream = member.task("command", COMMAND["input"], run_as=name)
    upstream = member.task("errand", {}, triggers=[{"on": "success", "task": downstream}])

    def chained():
        (run,) = api.list("runs/", cause=member.run_now(upstream)["id"])
        return api.ended(run["id"])

    assert chained()["status"] == "succeeded"
    api.patch(f"service-accounts/{name}/", **taken)
    assert chained()["error"]["code"] == "forbidden"


@pytest.mark.parametrize("grant", [{"users": ["plain"]}, {"everyone": True}])
def test_whoever_registers_an_integration_says_who_may_use_it(plain, operator, grant):
    operator.post(
        V1 + "mcp-servers/", {"name": "f", "url": "http://tools/mcp", "secrets": {"Key": "hunter2"}}
    )
    operator.post(V1 + "notification-targets/", {"name": "f", "url": "json://user:hunter2@pager/"})

    def statuses():
        call = plain.post(V1 + "runs/", {"kind": "mcp_tool", "input": {"server": "f", "tool": "t"}})
        task = plain.post(V1 + "tasks/", {"name": "t", "kind": "errand", "deliver": [{"target": "f"}]})
        return call.status_code, task.status_code

    assert statuses() == (403, 400)
    for path in ("mcp-servers/f/", "notification-targets/f/"):
        assert plain.patch(V1 + path, grant).status_code == 403
        assert "hunter2" not in operator.patch(V1 + path, grant).text
    assert statuses() == (202, 201)


def test_a_task_cannot_list_anothers_secret(plain, operator):
    operator.post(V1 + "secrets/", {"name": "KEY", "value": "hunter2"})
    assert plain.get(V1 + "secrets/").json()["results"] == []
    assert plain.post(V1 + "tasks/", {"name": "t", "kind": "errand", "secrets": ["KEY"]}).status_code == 400


def test_a_task_whose_right_is_gone_can_still_be_stopped(plain, user):
    user.user_permissions.add(Permission.objects.get(codename="run_on_host"))
    plain.post(V1 + "tasks/", COMMAND | {"name": "t", "cron": "@daily"})
    user.user_permissions.clear()
    assert plain.patch(V1 + "tasks/t/", {"enabled": False}).json()["next_run_at"] is None


def test_a_users_variables_never_reach_the_operators_program(stack, api, tmp_path):
    user = stack.user("mcp-user")
    api.post("mcp-servers/", name="shared", everyone=True, argv=["sh", "-c", f"env > {tmp_path}/env"])
    user.post("secrets/", name="BASH_ENV", value="anything")
    user.run_now(user.task("mcp_tool", {"server": "shared", "tool": "t"}, secrets=["BASH_ENV"]))
    given = (tmp_path / "env").read_text()
    assert ("PATH=" in given, "BASH_ENV" in given, "NIGHTCREW" in given) == (True, False, False)


def test_a_member_cannot_start_anothers_task_by_retrying_its_run(plain, operator):
    operator.post(V1 + "service-accounts/", {"name": "bot", "members": ["plain"]})
    operator.post(V1 + "tasks/", {"name": "t", "kind": "errand", "run_as": "bot"})
    run = operator.post(V1 + "tasks/t/run/").json()["id"]
    assert [plain.post(f"{V1}runs/{run}/{act}/").status_code for act in ("abort", "retry")] == [200, 403]


@pytest.mark.django_db(transaction=True)
def test_a_deleted_service_account_leaves_nothing_running(operator):
    operator.post(V1 + "service-accounts/", {"name": "bot"})
    operator.post(V1 + "tasks/?owner=bot", {"name": "t", "kind": "errand"})
    paths = ["service-accounts/bot/", "tasks/t/?owner=bot", "service-accounts/bot/"]
    assert [operator.delete(V1 + path).status_code for path in paths] == [409, 204, 204]
    assert not User.objects.get(username__startswith="bot.deleted").is_active
    assert operator.post(V1 + "service-accounts/", {"name": "bot"}).status_code == 201
    assert User.objects.get(username="bot").is_active


@pytest.mark.django_db(transaction=True)
def test_what_is_referred_to_by_name_keeps_its_name(operator):
    operator.post(V1 + "mcp-servers/", {"name": "m", "url": "http://tools/mcp"})
    operator.post(V1 + "tasks/", {"name": "t", "kind": "mcp_tool", "input": {"server": "m", "tool": "x"}})
    hourly = IntervalSchedule.objects.create(every=1, period="hours")
    PeriodicTask.objects.create(
        name="row", task="nightcrew.start_task", args='["t", "root"]', interval=hourly
    )
    for path in (V1 + "mcp-servers/m/", V1 + "tasks/t/"):
        assert operator.patch(path, {"name": "new"}).status_code == operator.delete(path).status_code == 409


def test_a_delivery_can_be_retried_but_not_forged(plain):
    plain.post(V1 + "tasks/", {"name": "t", "kind": "errand", "deliver": [{"url": "https://example.com/"}]})
    plain.post(f"{V1}runs/{plain.post(V1 + 'tasks/t/run/').json()['id']}/abort/")
    (delivery,) = plain.get(V1 + "runs/?kind=webhook").json()["results"]
    forged = {"kind": "webhook", "input": delivery["input"] | {"type": "run.succeeded"}}
    assert plain.post(V1 + "runs/", forged).status_code == 400
    assert [plain.post(f"{V1}runs/{delivery['id']}/{act}/").status_code for act in ("abort", "retry")] == [
        200,
        202,
    ]
