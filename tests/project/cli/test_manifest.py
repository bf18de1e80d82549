import io
import json
from pathlib import Path

import pytest
import yaml
from django.core.management import CommandError, call_command
from hypothesis import example, given
from hypothesis import strategies as st

from agents.models import Agent
from jobs.models import Secret, Task, Trigger
from project.manifest.entries import read
from project.manifest.syntax import as_yaml

EXAMPLE = (Path(__file__).parents[3] / "examples/nightcrew.yaml").read_text()
TASK = "tasks:\n  - name: a\n    kind: agent\n    input:\n      prompt: Café\n"
WIRED = f"""{TASK}    secrets: [KEY]
    at: 2999-01-01T07:30:00+01:00
    daily_cost_limit: 0.50
    deliver:
      - url: https://example.org/hook
        on: error
    webhook: {{}}
"""


def output_of(*words):
    out = io.StringIO()
    call_command(*words, stdout=out)
    return out.getvalue()


@pytest.fixture
def apply(user, tmp_path):
    def apply(content, *flags):
        file = tmp_path / "crew.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return output_of("apply", file, *flags)

    return apply


def test_the_example_makes_its_agent_and_its_chain(apply, user):
    assert apply(EXAMPLE).endswith("3 new, 0 changed, 0 unchanged.\n")
    assert Agent.objects.filter(owner=user).get().limits == {"steps": 20}
    assert [(str(each), each.on) for each in Trigger.objects.all()] == [
        ("morning-digest → post-mortem", "error")
    ]


def test_a_dry_run_shows_the_difference_and_saves_nothing(apply):
    apply(EXAMPLE)
    shown = apply(
        EXAMPLE.replace("retries: 2", "retries: 3") + "  - {name: b, kind: agent, input: {prompt: p}}",
        "--dry-run",
    )
    assert "- retries: 2\n+ retries: 3\n" in shown
    assert "task b: new\n+ name: b\n" in shown
    assert "1 new, 1 changed, 2 unchanged" in shown
    assert sorted(Task.objects.values_list("retries", flat=True)) == [0, 2]


def test_an_export_applies_as_no_change_and_holds_no_secret(apply, user):
    Secret.objects.create(owner=user, name="KEY", value="hunter2")
    apply(EXAMPLE)
    assert "whsec_" not in apply(WIRED, "--dry-run")
    assert apply(WIRED).count("whsec_") == 2
    Task.objects.update(state={"seen": 1})
    before, exported = list(Task.objects.order_by("name").values()), output_of("export", "--shared")
    assert not any(each in exported for each in ("hunter2", "whsec_", "hooks/", "seen"))
    assert apply(exported) == "0 new, 0 changed, 6 unchanged.\n"
    assert list(Task.objects.order_by("name").values()) == before


def test_an_export_makes_the_same_things_for_another_user(apply, root):
    apply(EXAMPLE, "--user=plain")
    exported = output_of("export", "--user=plain")
    apply(exported, "--user=root")
    assert output_of("export", "--user=root") == exported
    assert Task.objects.filter(owner=root).count() == 2


def test_what_is_left_out_goes_back_to_its_default_but_a_pause_and_the_secrets_stay(apply):
    apply(f"{TASK}    retries: 3\n    webhook: {{per_minute: 5}}")
    Task.objects.update(paused=True)
    secret = Task.objects.get().webhook.secret
    apply(f"{TASK}    webhook: {{}}")
    task = Task.objects.get()
    assert (task.retries, task.paused, task.webhook.per_minute, task.webhook.secret) == (0, True, 60, secret)


def test_a_chain_can_be_turned_round(apply):
    pair = "tasks:" + "".join(f"\n- {{name: {name}, kind: agent, input: {{prompt: p}}, %s}}" for name in "ab")
    apply(pair % ("", "triggers: [{on: always, task: a}]"))
    apply(pair % ("triggers: [{on: always, task: b}]", ""))
    assert str(Trigger.objects.get()) == "a → b"


def test_sharing_needs_its_permission_and_a_shared_agent_is_changed_only_by_name(apply, root):
    with pytest.raises(CommandError, match=r"agents\.share_agent"):
        apply("agents: [{name: default, shared: true}]", "--user=plain")
    apply("agents: [{name: default, toon: true}, {name: mine}]", "--user=root")
    with pytest.raises(CommandError, match="hides the shared one"):
        apply("agents: [{name: default, shared: true}]", "--user=root")
    apply("agents: [{name: mine, shared: true}]", "--user=root")
    assert Agent.objects.get(name="mine").shared
    assert not Agent.objects.get(name="default", owner=None).toon


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (f"{TASK}    cron: 61 * * * *", 6, "task a: cron: "),
        (f"{TASK}    cron: */5 * * * *", 6, "in quotes"),
        (f"{TASK}    cron: @daily", 6, "in quotes"),
        (f"{TASK}    corn: x", 6, "corn: Unknown field"),
        (f"{TASK}      limits:\n        steps: 0", 7, "input: limits.steps: "),
        (f"{TASK}    triggers: [{{on: error, task: nobody}}]", 6, "No task is named 'nobody'"),
        (f"{TASK}    triggers: [{{on: error, task: a}}]", 6, "cycle"),
        (f"{TASK}    triggers: 5", 6, "triggers: "),
        (f"{TASK}    kind: shell", 6, "The first is on line 3"),
        (f"{TASK}\tcron: x", 6, "not tabs"),
        (f'{TASK}    cron: "open\n\n', 6, "not YAML"),
        (f"{TASK}    cron: !!binary eA==", 6, "tags"),
        (f"{TASK}    cron: \x1b[2J", 6, "U+001B"),
        (f"{TASK}    cron: {{{{ when }}}}", 6, "in quotes"),
        (f"{TASK}    state: {{}}", 6, "Its runs write"),
        (f"{TASK}    webhook:\n      secret: s", 7, "Leave the secret out"),
        (f"{TASK}  - name: a", 6, "twice"),
        (f"{TASK}  - kind: agent", 6, "no name"),
        (f"{TASK}  - name: 1.10", 6, "Must be text"),
        (f"{TASK}  - name: b", 6, "kind: "),
        (f"{TASK}  - {{name: b, kind: command, input: {{argv: [ls]}}}}", 6, "run_on_host"),
        (f"{TASK}    cron:\xa0x\n    retries: 1", 6, "no-break space"),
        (f"```yaml\n{TASK}```", 1, "fence"),
        (f"{TASK}task:", 6, "does not fit here"),
        ("", 1, "A file has"),
        ("tasks: &a [*a]", 1, "alias"),
    ],
)
def test_a_mistake_names_its_line_and_nothing_is_saved(apply, text, line, words):
    with pytest.raises(CommandError, match=rf"crew\.yaml:{line}: ") as raised:
        apply(text)
    assert words in str(raised.value)
    assert not Task.objects.exists()


def test_the_mistakes_of_all_entries_are_told_at_once(apply):
    with pytest.raises(CommandError, match=r"(?s):6: task a: timezone.*:9: agent b: tools"):
        apply(f"{TASK}    timezone: Mars\nagents:\n  - name: b\n    tools: [nope]")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_as_people_save_it(apply, encoding):
    text = TASK.replace("Café", "|\n        Café\n        crème").replace("\n", "\r\n")
    [change] = json.loads(apply(text.encode(encoding), "--json"))
    assert (change["state"], Task.objects.get().input) == ("new", {"prompt": "Café\ncrème\n"})


def test_names_whose_accents_are_saved_apart_are_the_same_names(apply, user):
    apply(EXAMPLE.replace("reporter", "re\u0301dacteur").replace("post-mortem", "apre\u0300s"))
    assert (Agent.objects.filter(owner=user).get().name, Trigger.objects.get().task.name) == (
        "rédacteur",
        "après",
    )


def test_a_mistake_in_an_agent_is_not_blamed_on_its_tasks_too(apply):
    with pytest.raises(CommandError) as raised:
        apply(EXAMPLE.replace("steps: 20", "steps: 0"))
    _, mistake = str(raised.value).splitlines()
    assert ":7: agent reporter: limits: steps: " in mistake


def test_plain_words_times_and_dates_are_text_and_anchors_work():
    anchored = b"{name: no, input: &a {on: [yes, 7:30, 007, 2030-01-01, 1.5, true]}}"
    first, second = read(b"tasks: [%s, {name: b, input: {<<: *a}}]" % anchored)
    assert first.name == "no"
    assert (
        first.fields["input"]
        == second.fields["input"]
        == {"on": ["yes", "7:30", "007", "2030-01-01", 1.5, True]}
    )


scalars = (
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.floats(allow_nan=False, allow_infinity=False)
)
values = st.recursive(
    scalars | st.text(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8
)


@given(values)
@example(["1e3", "on", "<<", " a\n b \n\n", "a\r\nb", "\x85\u2028\u202e\x1b", {"<<": "~"}, "09"])
def test_any_input_comes_back_from_yaml_as_it_was(value):
    task = {"name": "a", "input": value}
    text = as_yaml({"tasks": [task]})
    assert text.replace("\n", "").isprintable()
    assert read(text.encode())[0].fields == task == yaml.safe_load(text)["tasks"][0]


def test_a_time_that_has_passed_is_not_exported_and_gives_way_to_a_cron(apply):
    apply(TASK)
    Task.objects.update(at="2020-01-01T00:00:00Z")
    exported = output_of("export")
    assert "1 unchanged" in apply(exported)
    assert "1 unchanged" in apply(f"{TASK}    at: 2020-01-01T00:00:00Z\n")
    assert "1 changed" in apply(f"{TASK}    cron: 0 7 * * *\n")
    Task.objects.all().delete()
    assert "1 new" in apply(exported)
