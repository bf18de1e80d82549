import asyncio
import base64
import io

import pytest
from django.core.exceptions import ValidationError
from PIL import Image

from agents.builtins import visual
from agents.catalog import TOOLS
from agents.isolation.svg import checker, renderer
from agents.isolation.svg.sanitizer import Unusable, as_text, clean, parse
from agents.tools.registry import ToolError
from tests.harness.model import say, use

DOT = '<circle cx="380" cy="180" r="9"/>'


def svg(body, more=""):
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 400 200" {more}>{body}</svg>'


def text(words, x=20, y=50, more=""):
    return f'<text x="{x}" y="{y}" {more}>{words}</text>'


def picture_of(drawing):
    return Image.open(io.BytesIO(base64.b64decode(checker.check(drawing)["png"])))


SOUND = {
    "a chart with slanted labels on a grid": svg(
        "".join(f'<path d="M0 {y}H400" stroke="#999"/>' for y in range(5, 200, 20))
        + "".join(
            f'<g transform="translate({x} 130)"><rect y="-{x / 4}" width="18" height="{x / 4}" fill="teal"/>'
            f'<text transform="translate(12 10) rotate(-45)" text-anchor="end" font-size="12">'
            f"Region {x}</text></g>"
            for x in range(70, 380, 22)
        )
        + text("Sales (€)", -90, 20, 'transform="rotate(-90)"')
    ),
    "close lines, a superscript and a path": svg(
        text('<tspan x="20">gypsy jig</tspan><tspan x="20" dy="1em">Shetland Hill</tspan>')
        + text('E = mc<tspan dy="-6" font-size="10">2</tspan><title>Energy</title>', 200)
        + '<path id="p" d="M20 150Q200 90 380 150" fill="none"/>'
        + '<text><textPath href="#p">Along</textPath></text>'
    ),
    "CSS on a dark background": svg(
        "<style>text{fill:#fff;font:bold 20px Unheard,serif}.b{text-anchor:end;opacity:.5}</style>"
        + text("Left")
        + text("Right", "99%", 50, 'class="b"'),
        'style="background:#123"',
    ),
    "halos, shadows and templates": svg(
        '<rect width="400" height="200" fill="tan"/><defs><text id="t">Used</text><text>Spare</text></defs>'
        + text("Halo", more='stroke="white" stroke-width="4"')
        + text("Halo")
        + text("Shadow", 101, 51, 'fill="gray"')
        + text("Shadow", 100)
        + text("Order", 200, 50, 'stroke="tan" stroke-width="5" paint-order="stroke"')
        + '<use href="#t" x="20" y="100"/>'
    ),
}
FAULTY = {
    "all one colour": svg('<rect width="400" height="200" fill="navy"/>'),
    'viewBox="0 0 96 50" was put in': '<svg width="1in" height="50"><circle r="20"/></svg>',
    '"Far too long" is clipped at the right': svg(text("Far too long", 340)),
    '"Up" is clipped at the top': svg(f'<g transform="translate(0 -44)">{text("Up")}</g>'),
    '"Gone" lies outside': svg(DOT + text("Gone", 4000)),
    '"January" and "February" overlap': svg(text("January") + text("February", 60)),
    '"one" and "two" overlap': svg(text('<tspan x="9">one</tspan><tspan x="9" dy="4">two</tspan>')),
    '"Under" is hidden': svg(text("Under") + '<rect x="40" width="99" height="99"/>'),
    '"Pale" is hidden': svg(DOT + text("Pale", more='fill="#fafafa"')),
    "has the characters \U00013000,": svg(text("Glyph \U00013000 é")),
    "CSS variables": svg('<circle r="50" style="fill:var(--ink)"/>'),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_drawing_raises_no_alarm(name):
    assert checker.check(SOUND[name])["problems"] == []


@pytest.mark.parametrize("words", FAULTY)
def test_a_fault_is_named(words):
    (problem,) = checker.check(FAULTY[words])["problems"]
    assert words in problem


def test_an_unknown_font_is_drawn_as_sans_serif_and_serif_stays_serif():
    unknown, sans, serif = (
        picture_of(svg(text("Words", more=f'font-family="{font}"')))
        for font in ("Unheard", "sans-serif", "serif")
    )
    assert unknown.tobytes() == sans.tobytes() != serif.tobytes()


def test_a_worker_with_no_fonts_says_so(monkeypatch):
    monkeypatch.setattr(renderer, "_draws", lambda font: False)
    monkeypatch.setattr(checker, "installed_font", renderer.installed_font.__wrapped__)
    monkeypatch.setattr(renderer, "installed_font", renderer.installed_font.__wrapped__)
    assert "no fonts" in checker.check(svg(DOT + text("Words")))["problems"][0]


@pytest.mark.parametrize(
    "part",
    [
        "<script>evil()</script>",
        '<g onclick="evil()"/>',
        '<a href="javascript:evil()"><set attributeName="href" to="javascript:evil()"/></a>',
        '<foreignObject><iframe xmlns="http://www.w3.org/1999/xhtml" src="evil"/></foreignObject>',
        '<image xlink:href="/evil.png"/><use href="evil.svg#a"/><filter><feImage href="evil.png"/></filter>',
        '<image href="data:image/svg+xml;base64,evil"/><image href="data:image/png;base64,evil"/>',
        '<rect fill="URL( //evil.invalid/a)" style="mask:u\\rl(evil.svg)"/>',
        '<style>@import url("a?b;evil");@import "evil";g{fill:image-set("evil" 1x)}</style>',
        "<style>g{fill:ur<g/>l(evil)}</style>",
    ],
)
def test_scripts_and_outside_references_are_removed_and_named(part):
    root = parse(svg(part + DOT))
    assert clean(root)
    assert ("evil" in as_text(root), "<circle" in as_text(root)) == (False, True)


def test_cleaning_leaves_text_and_inner_references_as_they_are():
    body = (
        "<style>g &gt; a{fill:url('#g')}</style>"
        '<text id="t" xml:space="preserve"><tspan>H</tspan><tspan>₂  &amp;</tspan></text><use href="#t" />'
    )
    root = parse(f'<?xml version="1.0" encoding="UTF-16"?>{svg(body)}')
    assert (clean(root), body in as_text(root)) == ([], True)


def test_an_embedded_picture_is_drawn_and_a_file_is_not(tmp_path):
    Image.new("RGB", (2, 1), "red").save(file := tmp_path / "red.png")
    sources = f"data:image/png;base64,{base64.b64encode(file.read_bytes()).decode()}", file
    pictures = [picture_of(svg(f'<image href="{each}" width="400" height="200"/>')) for each in sources]
    assert [each.getpixel((600, 300)) for each in pictures] == [(255, 0, 0), (255, 255, 255)]


@pytest.mark.parametrize(
    ("drawing", "reason"),
    [
        (svg(text("R&D")), "not well-formed.*R&D"),
        ("<html/>", "must be <svg>"),
        ('<!DOCTYPE svg [<!ENTITY a "aa">]><svg>&a;</svg>', "entities"),
        (svg("<g>" * 2000 + "</g>" * 2000), "nested 100 deep"),
        (svg("<g/>" * 20_000), "20,000 elements at most"),
    ],
    ids=["a bare ampersand", "HTML", "entities", "deep", "many"],
)
def test_what_cannot_be_used_is_refused_with_the_reason(drawing, reason):
    with pytest.raises(Unusable, match=reason):
        checker.check(drawing)


@pytest.mark.parametrize(
    ("tool", "field", "most"), [("submit_svg", "svg", 300_000), ("submit_demo", "html", 500_000)]
)
def test_a_drawing_or_a_page_that_is_too_long_is_refused_by_the_limit(tool, field, most):
    assert TOOLS[tool].parse({field: "x" * most})
    with pytest.raises(ValidationError, match=f"at most {most} "):
        TOOLS[tool].parse({field: "x" * (most + 1)})


def test_a_huge_canvas_gives_a_picture_of_the_usual_size():
    assert picture_of('<svg width="900000000" height="450000000"><circle r="9"/></svg>').size == (1200, 600)


def test_a_drawing_that_multiplies_itself_is_refused():
    levels = "".join(f'<g id="n{n + 1}">' + f'<use href="#n{n}"/>' * 10 + "</g>" for n in range(9))
    with pytest.raises(ToolError, match=r"could not be rendered|20 s of CPU or 2 GiB"):
        asyncio.run(visual.check(svg(f'<circle id="n0" r="9"/>{levels}')))


def test_the_last_drawing_that_rendered_is_saved_with_its_png_and_its_problems(api, model):
    look = use("submit_svg", svg="<svg><circle")
    brief = model.script(
        use("submit_svg", svg=svg(text("Far too long", 340), 'onload="go()"')), look, say("A label.")
    )
    chat = api.chat()
    api.ended(api.say(chat, model.script(use("visual", brief=brief))))
    result = api.ended(api.list("runs/", kind="visual", conversation=chat)[0]["id"])["result"]
    saved, png = (api.http.get(f"conversations/{chat}/files/{result[name]}") for name in ("path", "png"))
    assert (saved.text, Image.open(io.BytesIO(png.content)).size) == (result["svg"], (1200, 600))
    assert (result["notes"], "go()" in result["svg"]) == ("A label.", False)
    assert result["problems"] == ['The text "Far too long" is clipped at the right edge.']
    assert "data:image/png" in str(look.requests[0].messages)


def test_a_model_that_draws_nothing_fails(api, model):
    error = api.ended(api.start("visual", brief=model.script(say("I would rather not."))))["error"]
    assert (error["code"], "rather not" in error["message"]) == ("output", True)
