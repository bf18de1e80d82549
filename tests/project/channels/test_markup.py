import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.text.markup import MAX_STYLED, Span, paths_in, spans_of, split, units


def plain(spans):
    return "".join(span.text for span in spans)


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("# Tides\n\n3. one\n4. two\n   - inner", "Tides\n\n3. one\n4. two\n    • inner"),
        ("| a | b |\n| - | - |\n| 1 |  |", "a | b\n1 | "),
        ("> quoted\n> twice\n\n<i>2 * 3 & a_b_c</i>", "> quoted\n> twice\n\n<i>2 * 3 & a_b_c</i>"),
        ("[x](tg://user?id=1) ![](a.png)", "x (tg://user?id=1) a.png"),
        ("[a]: b", "[a]: b"),
    ],
)
def test_markdown_keeps_its_words_and_links_only_to_the_web(markdown, text):
    assert (plain(spans := spans_of(markdown)), any(each.link for each in spans)) == (text, False)


def test_only_links_to_paths_are_files():
    assert paths_in(
        "[a](a%20b.md) ![c](sandbox:/workspace/c.png) [d](https://d.example) [e](#e) `[f](f)`"
    ) == [
        "a b.md",
        "/workspace/c.png",
    ]


@given(st.lists(st.tuples(st.text("ab \n🌊", max_size=90), st.booleans()), max_size=150), st.integers(8, 400))
def test_splitting_loses_no_word_and_passes_no_limit(pieces, length):
    spans = [Span(text, frozenset(["bold", "italic"] * is_styled)) for text, is_styled in pieces]
    messages = split(spans, length)
    assert "".join("".join(map(plain, messages)).split()) == "".join(plain(spans).split())
    assert all(0 < units(plain(each)) <= length for each in messages)
    assert all(sum(len(span.styles) for span in each) <= MAX_STYLED for each in messages)
