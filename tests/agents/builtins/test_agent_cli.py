import json
import shutil
import uuid
from dataclasses import replace
from decimal import Decimal

import pytest
from django.core.exceptions import ValidationError

from agents.builtins.clis.job import CLIS
from agents.builtins.clis.stream import MAX_LINE_LENGTH, Reader
from agents.builtins.clis.transcript import MAX_TEXTS, MAX_TOOL_CALLS, TEXT_LENGTH, Transcript
from jobs.conf import conf
from jobs.models import Task
from jobs.models.budget import Usage
from jobs.registry import JOBS
from jobs.runs import exposure
from jobs.starting import run_now
from tests.harness import fake_cli
from tests.harness.by_hand import queue
from tests.harness.fake_cli import ANSWER, ERROR, FAILURES, STREAMS, claude_reply, codex_item, gemini_piece
from tests.harness.stack import API_KEY
from tests.harness.waiting import until

every_cli = pytest.mark.parametrize("cli", CLIS)


def playing(folder, cli, *steps, **input):
    fake_cli.script(folder, *(steps or STREAMS[cli]))
    return {"cli": cli, "prompt": "Fix the total.", "cwd": str(folder), **input}


def run_to_its_end(api, input):
    return api.ended(api.start("agent_cli", **input))


def tokens(run):
    return [run["usage"][f"{name}_tokens"] for name in ("input", "cached", "output")]


def lines(*events):
    return "".join(f"{json.dumps(event)}\n" for event in events)


def read(cli, *pieces):
    reader = Reader(CLIS[cli], Transcript(mask=str))
    for piece in pieces:
        reader.feed(piece)
    reader.close()
    return reader.transcript


@pytest.fixture
def run_here(work, root, monkeypatch, tmp_path):
    """Runs the job in this process, whose settings a test can change, with only the fakes on its PATH."""
    monkeypatch.setenv("PATH", str(fake_cli.install(tmp_path / "bin")))
    return lambda input: work(queue(root, "agent_cli", input))


@every_cli
def test_the_stack_finds_the_fake_before_any_real_cli(stack, cli):
    assert shutil.which(cli, path=stack.variables["PATH"]) == str(stack.folder / "bin" / cli)


@pytest.mark.parametrize(
    ("cli", "model", "first", "second", "cost"),
    [
        ("claude", "big-model", "Read", "Bash", 0.25),
        ("codex", None, "command_execution", "file_change", None),
        ("gemini", "big-model", "read_file", "write_file", None),
    ],
)
def test_a_stream_becomes_the_result_the_usage_and_the_timeline(
    api, tmp_path, cli, model, first, second, cost
):
    run = run_to_its_end(api, playing(tmp_path, cli))
    calls = [{"tool": first, "ok": True}, {"tool": second, "ok": False}]
    assert (run["status"], run["result"]) == (
        "succeeded",
        {"text": ANSWER, "model": model, "tool_calls": calls},
    )
    assert (tokens(run), run["usage"]["cost"] and float(run["usage"]["cost"])) == ([400, 90, 60], cost)
    types = ("cli_text", "tool_call", "tool_result", "output", "model_call")
    assert [(each["type"], each["data"]) for each in api.events(run["id"]) if each["type"] in types] == [
        ("cli_text", {"text": "Looking."}),
        ("tool_call", {"tool": first, "key": "a"}),
        ("tool_result", {"tool": first, "key": "a", "ok": True}),
        ("tool_call", {"tool": second, "key": "b"}),
        ("tool_result", {"tool": second, "key": "b", "ok": False}),
        ("cli_text", {"text": ANSWER}),
    ]


@pytest.mark.parametrize(
    ("cli", "reading", "editing"),
    [
        ("claude", "--permission-mode dontAsk --tools Read,", "--permission-mode acceptEdits"),
        ("codex", "--sandbox read-only", "--sandbox workspace-write"),
        ("gemini", "--approval-mode default", "--approval-mode auto_edit"),
    ],
)
@pytest.mark.parametrize("edit", [False, True])
def test_it_is_told_where_it_is_and_may_edit_only_if_asked(run_here, tmp_path, cli, reading, editing, edit):
    run_here(playing(tmp_path, cli, **({"edit": True} if edit else {})))
    call = fake_cli.call(tmp_path)
    line, stdin = " ".join(call["argv"]), call["stdin"]
    assert (reading in line, editing in line, "You may edit" in stdin) == (not edit, edit, edit)
    assert (str(tmp_path) in stdin, stdin.endswith("\nFix the total."), "Fix" in line) == (True, True, False)


@every_cli
@pytest.mark.parametrize(("exit", "code", "how"), [(1, "exit", "exited with 1"), (0, "error", "failed")])
def test_a_failure_quotes_the_cli_and_stderr_and_keeps_what_is_known(
    run_here, tmp_path, cli, exit, code, how
):
    steps = *STREAMS[cli][:-1], FAILURES[cli], ["stderr", "noise\n" * 2000 + "Last words."], ["exit", exit]
    run = run_here(playing(tmp_path, cli, *steps))
    message = run.error["message"]
    assert (run.error["code"], message.splitlines()[:2]) == (code, [f"{cli} {how}.", ERROR])
    assert (message.endswith("Last words."), len(message) < 1200) == (True, True)
    assert len(run.result["tool_calls"]) == 2
    assert 0 < run.input_tokens < 400 if cli == "codex" else run.input_tokens == 400  # Codex gave no count


@every_cli
def test_an_exit_of_zero_with_no_final_event_is_a_failure(run_here, tmp_path, cli):
    run = run_here(playing(tmp_path, cli, *STREAMS[cli][:-1], ["stdout", "Please log in."]))
    assert run.error == {"code": "error", "message": f"{cli} ended without a result.\nPlease log in."}
    assert run.result["text"] == ANSWER


def test_progress_shows_while_it_runs_and_an_abort_keeps_the_usage(api, tmp_path):
    run = api.start("agent_cli", **playing(tmp_path, "claude", *STREAMS["claude"][:5], ["hang"]))
    until(lambda: api.run(run)["activity"] == "Using Bash")
    assert len(api.events(run, "tool_call")) == 2
    api.post(f"runs/{run}/abort/")
    assert (api.ended(run)["status"], tokens(api.run(run))) == ("aborted", [200, 60, 2])


def test_a_timeout_keeps_the_usage_and_the_calls_so_far(api, tmp_path):
    run = run_to_its_end(api, playing(tmp_path, "claude", *STREAMS["claude"][:3], ["hang"], timeout=5))
    assert (run["error"], tokens(run)) == (
        {"code": "timeout", "message": "claude ran past 5 s."},
        [100, 30, 1],
    )
    assert run["result"]["tool_calls"] == [{"tool": "Read", "ok": None}]


def test_the_tasks_timeout_applies_when_the_input_has_none(api, tmp_path):
    task = api.task("agent_cli", playing(tmp_path, "codex", ["hang"]), timeout=1)
    assert api.run_now(task)["error"]["code"] == "timeout"


@every_cli
def test_a_missing_program_says_how_to_install_it(run_here, tmp_path, cli):
    (tmp_path / "bin" / cli).unlink()
    error = run_here(playing(tmp_path, cli)).error
    assert (error["code"], f"npm install -g {CLIS[cli].package}" in error["message"]) == (
        "not_configured",
        True,
    )


def test_it_finds_its_own_login_and_gets_no_key_of_the_servers(run_here, tmp_path, monkeypatch):
    for name in ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "of-the-server")
    run_here(playing(tmp_path, "codex"))
    given = fake_cli.call(tmp_path)["env"]
    assert [name for name, value in given.items() if value == "of-the-server"] == ["CODEX_HOME"]


def test_a_tasks_secret_reaches_it_and_is_masked_even_when_said_in_pieces(api, tmp_path):
    name = api.post("secrets/", name=f"KEY_{uuid.uuid4().hex.upper()}", value="hunter2-hunter3")["name"]
    steps = gemini_piece("It is hunter2-"), gemini_piece("hunter3."), STREAMS["gemini"][-1]
    run = api.run_now(api.task("agent_cli", playing(tmp_path, "gemini", *steps), secrets=[name]))
    given = fake_cli.call(tmp_path)["env"]
    assert (given[name], API_KEY in str(given)) == ("hunter2-hunter3", False)
    assert (run["result"]["text"], "hunter" in str(api.events(run["id"]))) == ("It is ***.", False)


@pytest.mark.parametrize("cli", ["codex", "gemini"])
def test_a_cost_ceiling_refuses_a_cli_that_reports_no_cost(api, tmp_path, cli):
    run = api.run_now(api.task("agent_cli", playing(tmp_path, cli), daily_cost_limit="1"))
    assert (run["error"]["code"], fake_cli.call(tmp_path)) == ("not_configured", None)


def test_what_claude_reports_counts_towards_the_ceiling(api, tmp_path):
    task = api.task("agent_cli", playing(tmp_path, "claude"), monthly_cost_limit="0.2")
    assert [api.run_now(task)["status"] for _ in range(2)] == ["succeeded", "skipped"]


def costly_reply(id, model="claude-opus-4-5"):
    """By the price list, it costs $15 with that model."""
    reply = claude_reply(id, {"type": "text", "text": "Looking."})
    reply["message"] |= {"model": model, "usage": {"input_tokens": 3_000_000}}
    return reply


@pytest.mark.parametrize(("limits", "replies"), [({}, 2), ({"cost": 10}, 1), ({"tokens": 1000}, 1)])
def test_a_ceiling_stops_claude_midway(run_here, tmp_path, limits, replies):
    conf.daily_limits = limits
    run = run_here(playing(tmp_path, "claude", *map(costly_reply, range(replies)), ["hang"], timeout=20))
    assert (run.error["code"], run.result["text"], round(run.cost)) == ("budget", "Looking.", 15 * replies)
    assert "installation's daily ceiling" in run.error["message"]
    assert (run.commands.get().finished_at is not None, run.hold) == (True, None)
    assert run_here(playing(tmp_path, "claude")).commands.count() == 0


@pytest.mark.parametrize("cli", ["codex", "gemini"])
def test_a_ceiling_on_tokens_stops_a_cli_that_counts_only_at_its_end(run_here, tmp_path, cli):
    conf.daily_limits = {"tokens": 1000}
    input = playing(tmp_path, cli, *STREAMS[cli][:-1], ["hang"], prompt="Fix it. " * 500, timeout=20)
    run = run_here(input)
    assert (run.error["code"], run.input_tokens >= 1000) == ("budget", True)


def test_the_default_ceiling_lets_a_cli_that_reports_no_cost_through(run_here, work, root, tmp_path):
    queue(root).update(cost=25)
    tasks = [
        Task.objects.create(owner=root, name=cli, kind="agent_cli", input=playing(tmp_path, cli))
        for cli in ("claude", "codex")
    ]
    assert [work(run_now(task)).status for task in tasks] == ["skipped", "succeeded"]


@pytest.mark.parametrize(("model", "cost"), [("claude-opus-4-5", 15), ("not-in-the-list", 6)])
def test_claude_cut_short_is_billed_by_the_price_list(run_here, tmp_path, model, cost):
    run = run_here(
        playing(tmp_path, "claude", costly_reply("m", model), costly_reply("m", model), ["exit", 1])
    )
    assert (run.error["code"], round(run.cost)) == ("exit", cost)


def test_the_cost_that_claude_reports_replaces_the_estimate(run_here, tmp_path):
    steps = costly_reply("m"), ["sleep", 0.5], STREAMS["claude"][-1]
    run = run_here(playing(tmp_path, "claude", *steps))
    assert (run.status, round(run.cost, 6)) == ("succeeded", Decimal("0.25"))


def test_it_needs_the_permission_to_run_programs_on_the_host(stack, tmp_path):
    body = {"kind": "agent_cli", "input": playing(tmp_path, "claude")}
    assert stack.user("without-host-rights").http.post("runs/", json=body).status_code == 403


@pytest.mark.parametrize("bad", [{"extra_args": ["--yolo"]}, {"cli": "sh"}, {"prompt": " "}, {"edit": "no"}])
def test_bad_input_is_refused_by_the_name_of_its_field(api, tmp_path, bad):
    input = playing(tmp_path, "gemini") | bad
    response = api.http.post("runs/", json={"kind": "agent_cli", "input": input})
    assert (response.status_code, f"{next(iter(bad))}:" in response.text) == (400, True)


@pytest.mark.parametrize(
    "words", ["--yolo", "resume", "--model a b", "--model=a b", "--model -y", "--models", "--"]
)
def test_only_the_listed_flags_and_their_values_are_allowed(root, words):
    conf.cli_args = ["--model"]
    with pytest.raises(ValidationError, match="extra_args"):
        JOBS["agent_cli"].validate(root, {"cli": "codex", "prompt": "Go.", "extra_args": words.split()})


@pytest.mark.parametrize("allowed", [["--model", "--color"], ["*"]])
def test_allowed_extra_args_reach_the_cli(run_here, tmp_path, allowed):
    conf.cli_args = allowed
    run_here(playing(tmp_path, "codex", extra_args=["--model", "big", "--color=never"]))
    assert fake_cli.call(tmp_path)["argv"][-4:] == ["--model", "big", "--color=never", "-"]


def test_extra_args_are_checked_again_when_the_run_starts(run_here, tmp_path):
    error = run_here(playing(tmp_path, "codex", extra_args=["--model", "big"])).error
    assert (error["code"], "extra_args" in error["message"], fake_cli.call(tmp_path)) == ("input", True, None)


@every_cli
def test_a_stream_reads_the_same_in_single_characters_among_noise_and_with_no_last_newline(cli):
    noise = 'Warning!\n\n[1]\n{"cut\n{}\n{"type": "new"}\n{"type": []}\n' + "[" * 5000 + "\n"
    clean = read(cli, lines(*STREAMS[cli]))
    noisy = read(cli, *"".join(f"{noise}{json.dumps(event)}\r\n" for event in STREAMS[cli]).rstrip())
    assert (noisy.unreported, noisy.usage, noisy.succeeded) == (clean.unreported, clean.usage, True)


@every_cli
@pytest.mark.parametrize("odd", [None, -1, float("nan"), 10**30, "text", [[]], {"a": None}])
def test_a_field_of_an_unexpected_kind_does_not_stop_the_reading(cli, odd):
    def variants(value):
        yield odd
        if isinstance(value, dict):
            yield from (value | {key: each} for key in value for each in variants(value[key]))
        if isinstance(value, list) and value:
            yield from ([each] for each in variants(value[0]))

    spoiled = [each for event in [*STREAMS[cli], FAILURES[cli]] for each in variants(event)]
    transcript = read(cli, lines(*spoiled, STREAMS[cli][-1]))
    assert (transcript.succeeded, transcript.usage.input_tokens) == (True, 400)


def test_a_line_without_end_is_dropped_and_the_next_is_read():
    reader = Reader(CLIS["codex"], Transcript(mask=str))
    for _ in range(3):
        reader.feed("x" * (MAX_LINE_LENGTH // 2))
    assert reader.pieces == []
    reader.feed("\n" + lines(*STREAMS["codex"]))
    assert reader.transcript.text == ANSWER


def test_a_flood_of_events_is_bounded_and_still_ends_in_its_answer():
    flood = [
        codex_item("completed", str(number), type, text="Again.")
        for number in range(3000)
        for type in ("agent_message", "web_search")
    ]
    transcript = read("codex", lines(*flood, codex_item("completed", "m", "agent_message", text="y" * 10**6)))
    assert len(transcript.unreported) == MAX_TEXTS + 2 * MAX_TOOL_CALLS
    assert (transcript.text[-1], len(transcript.text) < TEXT_LENGTH + 100) == ("y", True)


def test_text_that_no_database_takes_is_mended(run_here, tmp_path):
    steps = gemini_piece("\0\ud83d"), gemini_piece("\ude00\ud83d"), STREAMS["gemini"][-1]
    assert run_here(playing(tmp_path, "gemini", *steps)).result["text"] == "\ufffd\U0001f600\ufffd"


def test_an_error_that_codex_recovers_from_is_no_failure(run_here, tmp_path):
    steps = {"type": "error", "message": "Reconnecting."}, *STREAMS["codex"]
    assert run_here(playing(tmp_path, "codex", *steps)).status == "succeeded"


def test_claudes_sub_agent_costs_tokens_but_does_not_speak_for_it():
    aside = claude_reply("m9", {"type": "text", "text": "An aside."}, parent_tool_use_id="a")
    transcript = read("claude", lines(*STREAMS["claude"][:3], aside))
    assert (transcript.text, replace(transcript.usage, cost=None)) == ("Looking.", Usage(200, 2, 60))


def test_claude_is_quoted_when_it_runs_out_of_turns():
    event = {"type": "result", "subtype": "error_max_turns", "is_error": True, "errors": ["Too many turns."]}
    transcript = read("claude", lines(event))
    assert (transcript.succeeded, transcript.error) == (False, "Too many turns.")


def test_gemini_fails_when_it_stops_for_a_loop_although_it_reports_success(run_here, tmp_path):
    loop = {"type": "error", "severity": "warning", "message": "Loop detected, stopping execution"}
    run = run_here(playing(tmp_path, "gemini", *STREAMS["gemini"][:-1], loop, STREAMS["gemini"][-1]))
    assert (run.status, "Loop detected" in run.error["message"]) == ("failed", True)


def test_claude_may_use_the_web_tools_that_it_is_offered_and_is_then_exposed(run_here, tmp_path):
    fetch = claude_reply("m", {"type": "tool_use", "id": "w", "name": "WebFetch", "input": {}})
    run = run_here(playing(tmp_path, "claude", fetch, *STREAMS["claude"]))
    assert "--allowedTools WebFetch,WebSearch --" in " ".join(fake_cli.call(tmp_path)["argv"])
    assert exposure.mark_of_runs([run])["by"] == "an agent CLI"
