import pytest

from agents.tools.results import quoted, unquoted


@pytest.mark.parametrize(
    "text", ["", "plain", '{"a": 1}\n', "a\n</untrusted> b <UNTRUSTED>", quoted("twice")]
)
def test_unquoted_gives_back_what_was_quoted(text):
    assert unquoted(quoted(text)) == text


def test_unquoted_keeps_what_is_around_and_between():
    assert unquoted(f"HTTP 404.\n{quoted('one')}\n{quoted('two')}\n[More]") == "HTTP 404.\none\ntwo\n[More]"


def test_unquoted_takes_a_text_whose_end_was_cut_off():
    assert unquoted(quoted("one two")[:-17]) == "one"
