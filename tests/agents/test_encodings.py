from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.tools.files import _edit
from agents.tools.registry import ToolError
from jobs.decoding import decode, is_binary
from jobs.workspace import Workspace

TEXTS = {
    "utf-8": "Grüße aus dem Hafen, schöne Möwen 😀",
    "utf-8-sig": "Grüße aus dem Hafen",
    "utf-16": "Grüße aus dem Hafen 😀",
    "cp1252": "Grüße aus dem Hafen, schöne Möwen",
    "cp1251": "Привет, как дела? Это тест.",
    "cp932": "こんにちは、世界。これはテストです。",
}


def edited(content, old, new):
    files = Workspace(uuid4())
    files.write("a", content)
    try:
        _edit(files, "a", old, new)
        return files.read("a")
    finally:
        files.delete()


@pytest.mark.parametrize("encoding", TEXTS)
def test_text_is_read_as_it_was_saved(encoding):
    assert decode(TEXTS[encoding].encode(encoding)) == TEXTS[encoding]


def test_a_last_character_that_is_cut_off_spoils_only_itself():
    cut = "Grüße\nprice: 5\nß".encode()[:-1]
    assert decode(cut) == "Grüße\nprice: 5\n\ufffd"
    assert edited(cut, "5", "5 €") == cut.replace(b"5", "5 €".encode())
    with pytest.raises(ToolError, match="Edit around them"):
        edited(cut, "\n\ufffd", "")


def test_any_character_can_be_added_to_ascii():
    assert edited(b"price: 5", "5", "5 € 😀") == "price: 5 € 😀".encode()


def test_half_of_another_character_is_not_taken_for_the_text():
    text = TEXTS["cp932"] + "表 \\"  # the second byte of 表 is a backslash
    assert edited(text.encode("cp932"), "\\", "/") == text.replace("\\", "/").encode("cp932")


@given(st.sampled_from(list(TEXTS)), st.binary(max_size=12), st.binary(max_size=12))
def test_an_edit_changes_no_other_byte_whatever_is_around_it(encoding, before, after):
    plain = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le"}.get(encoding, encoding)
    head = TEXTS[encoding].encode(encoding) + before * 2 + "    ".encode(plain)
    content = head + "OLD-TEXT".encode(plain) + after
    if not is_binary(content):
        assert edited(content, "OLD-TEXT", "new") == head + "new".encode(plain) + after
