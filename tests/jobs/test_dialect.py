"""A model's text is read the same in Telegram, Slack, the console and mail."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from jobs.kinds.notices import Notice
from jobs.kinds.notifications.forms import as_mrkdwn
from jobs.kinds.notifications.reports import Report
from jobs.models import Run
from jobs.text.markup import Span, paths_in, spans_of, split, tree_of
from project.channels.messengers.formatting import entities, rich_text
from project.console.text import markdown
from tests.harness.formats import fault_in_blocks, fault_in_entities

LITERAL = r"""
    __init__.py tides/__init__.py __name__ obj.__dict__ __FILE__ __pycache__/ snake_case_name /_drafts_/a
    3*4*5 a*b*c (a+b)*(c+d)*2 2**10 x**2+y**2 (a+b)**2 长*宽*高 ширина*высота*длина COUNT(*) f(*args,**kwargs)
    *.py *.tar.* src/*/test/*.py src/**/*.ts **/*.js **/build/** log_*_old app-*-prod .*error.* "*" */5
    ****1234 ***-**-1234 j***@a ____ ~5 ~/.ssh handlers[0](event) grid[i][j](x) List<int> R&D ¯\_(ツ)_/¯
    kim\.tides C:\Users\kim\.tides C:\_work\*.txt D:\#1 \\server\share\$x \\nas ..\_site ^\d+\.\d+\$ \(x\) \n
    https://a.example/__init__/_a_/x*y*z?v=b_ ann_b_c@a.example
""".split()  # noqa: SIM905


def console(text):
    return LexborHTMLParser(markdown(text, Run()))


def mail(text):
    notice = Notice("digest", text="", link="", report=text)
    return LexborHTMLParser(Report(notice, 100_000, str, [], [], tree_of(text)).page())


def slack(spans):
    return [element for part in rich_text(spans)["elements"] for element in part["elements"]]


def chat(text):
    return "".join(element["text"] for element in slack(spans_of(text)))


def shown(text):
    return {" ".join(each.split()) for each in (chat(text), console(text).text(), mail(text).text())}


def styled(text, style, tags):
    pages = ["".join(each.text() for each in page(text).css(tags)) for page in (console, mail)]
    return {"".join(span.text for span in spans_of(text) if style in span.styles), *pages}


@pytest.mark.parametrize("word", LITERAL)
def test_paths_sums_and_patterns_keep_every_character(word):
    assert shown(text := f"Use {word} or {word}, then {word}.") == {text}


@pytest.mark.parametrize(
    "text",
    [
        "* * * * *",
        "* 9 * * 1-5 backup.sh",
        "0 */2 * * */3",
        ">5 items",
        ">>> print(1)",
        "[1]: https://a.example/source",
        "Late[^1]\n\n[^1]: a.m.",
        "[Ann]: hello\n\n[Ann] left.",
        "docker run \\\nnginx",
        r"\[ a + b \]",
    ],
)
def test_a_line_that_only_looks_like_markup_is_kept(text):
    assert {each.replace(" ", "") for each in shown(text)} == {"".join(text.split())}


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(LITERAL), st.sampled_from(["", "", "`"])), min_size=1, max_size=6))
def test_literal_words_survive_each_other_and_the_styles_around_them(words):
    written, meant = " ".join(mark + word + mark for word, mark in words), " ".join(word for word, _ in words)
    text = f"*So* {written} **and {written} too**"
    assert shown(text) == {f"So {meant} and {meant} too"}


PIECES = [*"*_`|\\[]()<>#+-🌊好a \n", "**", "```", "](", "1. ", "\n|-|-|\n", "mailto:a@b.example"]
PIECES += ["https://", "http://localhost/", "https://a.example/", "[a](", "[](", "!["]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_no_text_makes_a_message_that_a_service_refuses(text):
    for spans in split(spans_of(text), 30):
        whole = "".join(span.text for span in spans)
        assert not fault_in_entities(whole, list(entities(spans)))
        assert not fault_in_blocks([rich_text(spans)])
        assert ("".join(each["text"] for each in slack(spans)), "\0" in whole) == (whole, False)


@pytest.mark.parametrize(
    ("text", "bold"),
    [
        ("**开船时间：**早上", "开船时间："),  # noqa: RUF001
        ("これは**「重要」**です", "「重要」"),
        ("**50%**를 **Python(파이썬)**은", "50%Python(파이썬)"),
        ("用Python**很好**。", "很好"),
        ("**Note:**text", "Note:"),
        ("**Yes**/**No**, (**N**ASA)", "YesNoN"),
        ("**/start** or **.env** in **src/**.", "/start.envsrc/"),
        (r"**C:\temp\** and **3*4*5** and **__init__.py**", r"C:\temp\3*4*5__init__.py"),
        ("***both*** __two words__ **_a_** **~5 km**", "bothtwo wordsa~5 km"),
        ("**a 5* hotel** *with **b***", "a 5* hotelb"),
        ("**https://a.example/x**。好", "https://a.example/x"),
    ],
)
def test_bold_is_bold(text, bold):
    assert styled(text, "bold", "b, strong") == {bold}


def test_italics_and_strikes_still_work():
    assert styled('*a*, _b c_ (*d*) "*e*"—*f*. *(g)* *好。*的', "italic", "i, em") == {"ab cdef(g)好。"}
    assert styled("~~a~~ 是~~「旧」~~的", "strike", "s") == {"a「旧」"}


def test_an_escape_of_markup_is_undone():
    text = r"1\. \*a\* snake\_case \$5 \[b\] \# C:\\Users\\kim"
    assert shown(text) == {r"1. *a* snake_case $5 [b] # C:\Users\kim"}


def test_a_table_loses_no_cell():
    text = "| `a|b` | c |\n|-|-|\n| `ls | wc` | d<br>e |\n| `x \\| <br>` | f | g |"
    assert chat(text) == "a|b | c\nls | wc | d\ne\nx | <br> | f | g"
    for page in console(text), mail(text):
        cells = [each.text().replace("\n", "") for each in page.css("th, td")]
        assert (cells, len(page.css("br"))) == (["a|b", "c", "ls | wc", "de", "x | <br>", "f | g"], 1)


def test_a_list_keeps_its_numbers_and_signs():
    text = "3. c\n1. a\n\nThen\n\n1. x\n1. y\n\n+ fast"
    assert chat(text) == "3. c\n1. a\n\nThen\n\n1. x\n2. y\n\n+ fast"
    for page in console(text), mail(text):
        assert [each.attributes.get("value") for each in page.css("ol li")] == ["3", "1", None, None]
        assert "+" in page.css_first("ul").attributes["style"]


@pytest.mark.parametrize(
    ("target", "address"),
    [
        ("mailto:ann@a.example", "ann@a.example"),
        ("tel:+4940123", "+4940123"),
        ("http://localhost:8000/a", "http://localhost:8000/a"),
    ],
)
def test_a_link_that_cannot_be_one_everywhere_shows_its_address(target, address):
    assert {chat(text := f"[Ann]({target})"), mail(text).text().strip()} == {f"Ann ({address})"}
    assert chat(f"[{address}]({target})") == address
    assert target in console(text).html


def test_a_definition_that_is_used_makes_a_link():
    assert spans_of("[Tides][1]\n\n[1]: https://a.example/") == [Span("Tides", link="https://a.example/")]


def test_bare_addresses_are_links_in_slack_and_the_console():
    text = "See https://a.example/x_(y), **http://localhost:8000/a**."
    text += " Or https://a.example/?v=b_ or ann@a.example."
    text += (
        " Not `https://code.example`, https[:]//evil[.]example, git@a.example:b.git, https:// or report.md"
    )
    links = ["https://a.example/x_(y)", "http://localhost:8000/a", "https://a.example/?v=b_"]
    links += ["mailto:ann@a.example"]
    assert [each["url"] for each in slack(spans_of(text)) if each["type"] == "link"] == links
    assert [each.attributes["href"] for each in console(text).css("a")] == links
    assert len(console("[https://a.example](https://b.example)").css("a")) == 1


def test_slacks_own_markup_leaves_a_name_alone():
    assert as_mrkdwn(spans_of("Edit __init__.py, a_b_c and 3*4*5")) == "Edit `__init__.py,` a_b_c and 3*4*5"


@pytest.mark.parametrize(
    ("target", "path"),
    [
        ("report.md#totals", "report.md"),
        ("sandbox:report.md#v1.2", "report.md"),
        ("C#/notes.md", "C#/notes.md"),
        ("a%231", "a#1"),
    ],
)
def test_a_link_to_a_place_in_a_file_leads_to_the_file(target, path):
    assert paths_in(text := f"[a]({target})") == [path]
    assert console(text).css_first("a").attributes["href"].endswith(f"/files/{path.replace('#', '%23')}")
