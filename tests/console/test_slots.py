import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.runtime.job import AgentInput
from jobs.kinds.command import CommandInput
from project.console.forms.slots import assemble, slots_of, texts_in


def shown(schema, stored):
    return texts_in({slot.name: slot.show(slot.value_in(stored)) for slot in slots_of(schema)}, "")


@pytest.mark.parametrize(
    ("schema", "texts", "expected"),
    [
        (
            CommandInput,
            {"argv": "echo\r\na b\r\n", "env": "A=1=2"},
            {"argv": ["echo", "a b"], "env": {"A": "1=2"}},
        ),
        (
            CommandInput,
            {"argv": '["sh", "a\\nb", ""]', "timeout": " 2.5"},
            {"argv": ["sh", "a\nb", ""], "timeout": 2.5},
        ),
        (CommandInput, {"timeout": "soon", "env": "A", "cwd": " "}, {"timeout": "soon", "env": "A"}),
        (AgentInput, {"prompt": "7", "limits.tokens": "None"}, {"prompt": "7", "limits": {"tokens": None}}),
        (
            AgentInput,
            {"goal.text": "Go", "output_schema": "{}"},
            {"goal": {"text": "Go"}, "output_schema": {}},
        ),
    ],
)
def test_typed_text_becomes_the_input_and_what_is_unreadable_is_left_for_its_type(schema, texts, expected):
    assert assemble(slots_of(schema), texts_in(texts, ""), {}) == expected


@given(argv=st.lists(st.text()), env=st.dictionaries(st.text(), st.text()), cwd=st.none() | st.text())
def test_changing_one_control_leaves_the_other_values_as_they_were(argv, env, cwd):
    stored = {"argv": argv, "env": env, "cwd": cwd}
    texts = shown(CommandInput, stored) | {"timeout": "5"}
    assert assemble(slots_of(CommandInput), texts, stored) == stored | {"timeout": 5}


@given(argv=st.lists(st.text(), min_size=1))
def test_a_list_is_shown_in_a_form_that_reads_back_the_same(argv):
    assert assemble(slots_of(CommandInput), shown(CommandInput, {"argv": argv}), {}) == {"argv": argv}
