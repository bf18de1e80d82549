import pytest
from django.core.exceptions import ValidationError

from agents.knowledge.skill_files import read_skill


@pytest.mark.parametrize(
    ("line", "cause"), [("license:\xa0MIT", "no-break space"), ("license: \x1b[1mMIT", r"U\+001B")]
)
def test_a_character_that_cannot_be_seen_is_named_with_its_line(line, cause):
    with pytest.raises(ValidationError, match=f"Line 3 .*{cause}"):
        read_skill(f"---\nname: a\n{line}\ndescription: b\n---\nText".encode())


def test_a_name_whose_accent_is_saved_apart_is_the_same_name():
    assert read_skill("---\nname: cafe\u0301\ndescription: b\n---\nText".encode())["name"] == "café"
