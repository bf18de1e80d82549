"""An answer's code arrives as it was written, and nothing in an answer makes a client load an address."""

import random

import pytest
from markdown_it import MarkdownIt

from project.protocols.openai.markdown import Defuser

LOADING = "<img src=x> ![a](b)"


def defused(pieces):
    defuser = Defuser()
    defuser.is_exposed = True
    return "".join(map(defuser.add, pieces)) + defuser.flush()


@pytest.mark.parametrize(
    "text",
    [
        "Add these:\n\n```c\n#include <math.h>\n```\n\nDone.",
        "```rust\nlet all: Vec<u8> = vec![1, 2];\n```",
        "1. First:\n\n   ```java\n   List<String> all;\n   ```\n2. Then `Map<K, V>`.",
        "````md\n```\n![a](b)\n```\n````",
        "As in [1]:\n```c\n#include <math.h>\n```",
        "~~~\n<b>\n~~~",
        "Use `vec![1]` or ``a`<b>``.",
        "```c\n#include <math.h>",
    ],
)
def test_code_is_left_as_it_is(text):
    assert defused([text]) == defused(text) == text


def test_code_that_a_client_would_run_is_labelled_as_text():
    assert defused(f"```html\n{LOADING}\n```") == f"```text\n{LOADING}\n```"


@pytest.mark.parametrize("start", ["[a]:\n```\n", '[a]: b "\n```\n"\n', "[a\n```\n]: b\n", "```a|\n|-|\n"])
def test_a_fence_that_some_renderers_miss_protects_nothing(start):
    assert defused(start + LOADING).endswith("< img src=x> ! [a](b)")


def test_prose_is_given_out_as_it_is_written():
    assert Defuser().add("High ti") == "High ti"


def test_no_mix_of_markup_renders_an_image_however_it_is_streamed():
    marks = ["`", "``", "```", "````", "~~~", "\n", "\n", "\n\n", " ", "   ", "\t", "- ", "1. ", "> ", "\\"]
    marks += ["|", "\n|-|\n", "[a](", ")", "<", "a", "\r", "\n```\n", "\n  ```\n", LOADING, LOADING]
    chance, renderer = random.Random(0), MarkdownIt("commonmark").enable("table")
    for _ in range(3000):
        text = "".join(chance.choices(marks, k=12))
        for pieces in [text], text:
            assert "<img" not in renderer.render(defused(pieces)), text
