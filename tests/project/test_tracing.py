"""Runs that are worked on in this process, and the OTLP that the exporter makes of them."""

import json
import os
import subprocess
import sys
from datetime import timedelta
from importlib.metadata import PackageNotFoundError

import pytest
from django.core import checks
from django.utils import timezone
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from agents.conversations import turns
from jobs.conf import Conf, conf
from jobs.models import Destination, Run, Secret, Task, Trigger
from jobs.runs import lifecycle, traces
from jobs.runs.lineage import new_run
from jobs.starting import run_now, start
from project.host import start_run
from project.models import Token
from project.tracing import content, exporter, setup
from tests.harness.by_hand import FAILURE, chat_of, finish, queue
from tests.harness.collector import CALLER, TRACE, TRACEPARENT, Collector
from tests.harness.model import TOKENS_CACHED, TOKENS_IN, TOKENS_OUT, say, use

CHAT = "chat scripted"


@pytest.fixture
def collector(monkeypatch):
    with Collector() as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        conf.tracing = True
        yield collector


@pytest.fixture
def post(client, user):
    token = Token(user=user).issue()

    def post(path, traceparent=TRACEPARENT, **body):
        headers = {"Authorization": f"Bearer {token}", "traceparent": traceparent}
        response = client.post(f"/api/v1/{path}", body, "application/json", headers=headers)
        assert response.status_code < 300, response.text
        return response.json()

    return post


def export():
    sender = exporter.Exporter()
    while sender.export_chunk():
        pass


def work_off(work):
    while run := Run.objects.claimable().order_by("created_at").first():
        work(run)


def test_an_agent_has_a_span_for_each_call_and_none_has_its_words(
    collector, scripted, work, user, monkeypatch
):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Basic%20a2V5")
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", "deployment.environment.name=test")
    steps = (
        use("write_file", path="PRIVATE", content="PRIVATE"),
        use("read_file", path="PRIVATE-2"),
        use("PRIVATE"),
    )
    run = work(
        start("agent", {"prompt": scripted.script(*steps, say("PRIVATE"), prompt="PRIVATE")}, principal=user)
    )
    export()
    tools = ["execute_tool write_file", "execute_tool read_file", "execute_tool unknown"]
    assert collector.tree() == [
        {"invoke_agent default": [CHAT, tools[0], CHAT, tools[1], CHAT, tools[2], CHAT]}
    ]
    assert [collector.named(each)[0].attributes.get("error.type") for each in tools] == [
        None,
        "tool_error",
        "refused",
    ]
    assert (
        collector.named(tools[0])[0].attributes["gen_ai.tool.call.id"]
        == run.messages.exclude(calls=[]).order_by("pk")[0].calls[0]["id"]
    )
    chat = collector.named(CHAT)[0]
    assert {name: value for name, value in chat.attributes.items() if name.startswith("gen_ai.")} == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "scripted",
        "gen_ai.agent.name": "default",
        "gen_ai.conversation.id": str(run.assignment.speaks_in_id),
        "gen_ai.usage.input_tokens": TOKENS_IN,
        "gen_ai.usage.output_tokens": TOKENS_OUT,
        "gen_ai.usage.cache_read.input_tokens": TOKENS_CACHED,
    }
    assert chat.raw.kind == chat.raw.SPAN_KIND_CLIENT
    assert (chat.resource["service.name"], chat.resource["deployment.environment.name"]) == (
        "nightcrew",
        "test",
    )
    assert (collector.headers[0]["Authorization"], b"PRIVATE" in b"".join(collector.bodies)) == (
        "Basic a2V5",
        False,
    )
    assert not isinstance(trace.get_tracer_provider(), TracerProvider)


def test_words_are_sent_when_asked_for_but_secrets_are_not(collector, scripted, work, user, monkeypatch):
    monkeypatch.setenv(content.VARIABLE, "true")
    Secret.objects.create(owner=user, name="DOOR", value="open-sesame")
    steps = use("write_file", path="a", content="open-sesame"), say("It is open-sesame.")
    work(start("agent", {"prompt": scripted.script(*steps, prompt="Use password=hunter2")}, principal=user))
    finish(queue(user, input={"api_key": "hunter2"}), error={"code": "c", "message": "No open-sesame."})
    export()
    first, last = (each.attributes for each in collector.named(CHAT))
    asked = [{"role": "user", "parts": [{"type": "text", "content": "Use password=***"}]}]
    assert json.loads(first["gen_ai.input.messages"]) == asked
    assert json.loads(first["gen_ai.output.messages"])[0]["parts"][0]["arguments"] == {
        "path": "a",
        "content": "***",
    }
    assert json.loads(last["gen_ai.input.messages"])[0]["parts"][0]["type"] == "tool_call_response"
    assert "It is ***." in collector.named("invoke_agent default")[0].attributes["gen_ai.output.messages"]
    assert "Wrote" in collector.named("execute_tool write_file")[0].attributes["gen_ai.tool.call.result"]
    assert collector.named("run errand")[0].raw.status.message == "No ***."
    assert [each for each in (b"open-sesame", b"hunter2") if each in b"".join(collector.bodies)] == []


def test_a_chats_turn_its_delegate_and_the_steered_turn_join_the_requests_trace(
    collector, scripted, work, post, user
):
    sending = use("delegate", prompt=scripted.script(say("Found.")))
    post(
        f"conversations/{chat_of(user).pk}/messages/",
        text=scripted.script(sending, say("Sent."), say("Heard.")),
    )
    work_off(work)
    export()
    steered = {"invoke_agent default": [CHAT]}
    delegated = {"execute_tool delegate": [{"invoke_agent default": [CHAT, steered]}]}
    assert collector.tree(CALLER) == [{"invoke_agent default": [CHAT, delegated, CHAT]}]
    assert {each.trace for each in collector.spans} == {TRACE}


def test_a_parked_task_its_child_its_trigger_and_its_delivery_are_one_trace(collector, work, post, user):
    task = Task.objects.create(owner=user, name="up", kind="errand", input={"then": "delegate"})
    Trigger.objects.create(upstream=task, task=Task.objects.create(owner=user, name="down", kind="one_shot"))
    Destination.objects.create(task=task, url="https://example.com/", on="always")
    run = Run.objects.get(pk=post("tasks/up/run/")["id"])
    work(run), work(run.children.get()), work(run)
    export()
    for effect in run.effects.all():
        finish(effect)
    export()
    assert collector.tree(CALLER) == [{"run errand": ["run errand", "run webhook", "run one_shot"]}]
    (top,) = [each for each in collector.spans if each.parent == CALLER]
    assert top.events == ["queued", "running", "waiting", "queued", "running", "succeeded"]
    assert (top.attributes["nightcrew.task"], len(collector.spans)) == ("up", 4)


def test_what_an_abort_causes_stays_in_the_runs_trace_and_a_retry_joins_the_requests(collector, post, user):
    task = Task.objects.create(owner=user, name="t", kind="errand")
    Destination.objects.create(task=task, url="https://example.com/", on="always")
    run = run_now(task)
    post(f"runs/{run.pk}/abort/")
    finish(run.effects.get())
    finish(Run.objects.get(pk=post(f"runs/{run.pk}/retry/")["id"]), error=FAILURE)
    export()
    assert collector.tree() == [{"run errand": ["run webhook"]}]
    aborted, retried = sorted(collector.named("run errand"), key=lambda each: each.parent)
    assert (retried.trace, retried.raw.links[0].span_id.hex()) == (TRACE, aborted.id)
    assert (aborted.raw.status.code, retried.raw.status.code) == (0, retried.raw.status.STATUS_CODE_ERROR)
    assert (retried.attributes["error.type"], retried.raw.status.message) == ("scripted", "")


@pytest.mark.parametrize("header", ["", "nonsense", f"00-{'0' * 32}-{CALLER}-01", f"ff-{TRACE}-{CALLER}-01"])
def test_a_bad_traceparent_starts_a_new_trace(collector, post, header):
    finish(Run.objects.get(pk=post("runs/", header, kind="errand", input={})["id"]))
    export()
    assert collector.tree() == ["run errand"]


def test_a_run_that_a_host_starts_within_a_span_is_its_child(collector, user):
    with TracerProvider().get_tracer("shop").start_as_current_span("checkout") as span:
        run = start_run("errand", {}, user=user)
    finish(run)
    export()
    assert collector.tree(f"{span.get_span_context().span_id:016x}") == ["run errand"]


def test_a_skipped_run_has_a_span(collector, user):
    lifecycle.skip(new_run("errand", {}, principal=user), "overlap", "Busy.")
    export()
    assert collector.spans[0].attributes["nightcrew.run.error"] == "overlap"


def test_sampling_keeps_or_drops_whole_traces_and_follows_the_caller(collector, user, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER_ARG", "0.5")
    for header in [""] * 40 + [TRACEPARENT, f"00-{'0' * 31}1-{'1' * 16}-00"]:
        with traces.joining(header):
            parent = queue(user)
        finish(queue(user, parent=parent)), finish(parent)
    export()
    kept = collector.tree()
    assert (0 < len(kept) < 40, len(collector.spans)) == (True, 2 * len(kept) + 2)
    assert collector.tree(CALLER) == kept[:1] == [{"run errand": ["run errand"]}]
    assert not Run.objects.exclude(export_at=None).exists()


def test_many_children_take_no_more_queries_than_one_and_several_requests(
    collector, user, django_assert_max_num_queries, monkeypatch
):
    monkeypatch.setattr(exporter, "MOST_SPANS", 40)
    parent, ended = finish(queue(user)), {"status": "succeeded", "finished_at": timezone.now()}
    children = [
        Run(kind="errand", input={}, principal=user, parent=parent, guard=parent.pk, key=str(n), **ended)
        for n in range(249)
    ]
    Run.objects.bulk_create(map(traces.assign, children))
    with django_assert_max_num_queries(3 * 20):
        export()
    assert (collector.tree(), len(collector.bodies)) == ([{"run errand": ["run errand"] * 249}], 8)


def test_a_run_that_is_always_refused_holds_back_no_other_and_is_dropped_after_a_day(collector, user):
    refused, _ = finish(queue(user, "one_shot")), finish(queue(user))
    collector.refuses, sender = lambda body: b"one_shot" in body, exporter.Exporter()
    assert not sender.export_chunk()
    Run.objects.update(export_at=(now := timezone.now()))
    refused.update(export_at=now - timedelta(seconds=1), finished_at=now - timedelta(hours=25))
    assert [sender.export_chunk() for _ in range(3)] == [False, True, False]
    assert (collector.tree(), Run.objects.exclude(export_at=None).count()) == (["run errand"], 0)


def test_with_no_endpoint_nothing_is_stored_or_imported(user):
    assert (queue(user).export_at, turns.say(chat_of(user), "Hello.").run.trace) == (None, "")
    program = "import django, sys; django.setup(); import project.urls; print(*sys.modules)"
    variables = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    modules = subprocess.check_output([sys.executable, "-c", program], env=variables, text=True).split()
    assert ("project.tracing.setup" in modules, "opentelemetry.exporter" in modules) == (True, False)


@pytest.mark.parametrize(
    ("variables", "is_on"),
    [
        ({"EXPORTER_OTLP_ENDPOINT": " "}, False),
        ({"EXPORTER_OTLP_TRACES_ENDPOINT": "http://a/v1/traces"}, True),
        ({"EXPORTER_OTLP_ENDPOINT": "http://a", "SDK_DISABLED": "True"}, False),
        ({"EXPORTER_OTLP_ENDPOINT": "http://a", "TRACES_EXPORTER": "none"}, False),
    ],
)
def test_the_standard_variables_turn_it_on_and_off(monkeypatch, variables, is_on):
    for name, value in variables.items():
        monkeypatch.setenv(f"OTEL_{name}", value)
    assert Conf().tracing is is_on


def test_a_check_says_why_no_traces_can_be_sent(collector, monkeypatch):
    def missing(name):
        raise PackageNotFoundError(name)

    def warnings():
        return " ".join(each.msg for each in checks.run_checks(tags=["nightcrew"]))

    assert warnings() == ""
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "collector:4318")
    assert "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT must be an address" in warnings()
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    assert "OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf" in warnings()
    monkeypatch.setattr(setup, "version", missing)
    assert "nightcrew[otel]" in warnings()


def test_a_maps_items_are_under_it(collector, work, post):
    post("runs/", kind="map", input={"kind": "errand", "inputs": [{}] * 3, "at_once": 2})
    work_off(work)
    export()
    assert collector.tree(CALLER) == [{"run map": ["run errand"] * 3}]
