import pytest
from django.core.exceptions import ValidationError

from agents.skills import read_skill
from tests.harness.samples import SKILL


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]
)
def test_a_skill_file_is_read_as_people_save_it(encoding, newline):
    assert read_skill(SKILL.replace("\n", newline).encode(encoding)) == {
        "name": "release-notes",
        "description": "Écrire les notes. Use when: a version is tagged.",
        "tools": ["read_file", "Bash(git log:*)"],
        "text": "# Steps\n\n---\nRead the log.",
        "metadata": {"license": "MIT"},
    }


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("# Title", "begins with ---"),
        ("---\nname: a\nb: [\n---\nx", "Line 4"),
        ("---\na: &x 1\nb: *x\n---\n", "aliases"),
    ],
)
def test_a_faulty_skill_file_is_refused_with_the_reason(text, reason):
    with pytest.raises(ValidationError, match=reason):
        read_skill(text.encode())


@pytest.mark.parametrize(
    ("line", "cause"), [("license:\xa0MIT", "no-break space"), ("license: \x1b[1mMIT", r"U\+001B")]
)
def test_a_character_that_cannot_be_seen_is_named_with_its_line(line, cause):
    with pytest.raises(ValidationError, match=f"Line 3 .*{cause}"):
        read_skill(f"---\nname: a\n{line}\ndescription: b\n---\nText".encode())


def test_a_name_whose_accent_is_saved_apart_is_the_same_name():
    assert read_skill("---\nname: cafe\u0301\ndescription: b\n---\nText".encode())["name"] == "café"
