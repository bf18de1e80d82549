import tracemalloc
from unittest.mock import patch
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.builtins.files import _edit, _read_text
from agents.tools.registry import ToolError
from jobs.files.workspace import Workspace
from jobs.text import encodings
from jobs.text.encodings import CANDIDATES, WIDE_ENCODINGS, decode, decode_part, encoding_of, is_binary

TEXTS = {
    "utf-8": "Grüße aus dem Hafen, schöne Möwen 😀",
    "utf-8-sig": "Grüße aus dem Hafen",
    "utf-16": "Grüße aus dem Hafen 😀",
    "utf-32": "Grüße aus dem Hafen 😀",
    "cp1252": "Grüße aus dem Hafen, schöne Möwen",
    "cp1250": "Woda w rzece podnosi się każdej wiosny, gdy topnieje śnieg.",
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


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("Grüße ".encode() + b"\xff" + "Möwen".encode(), "Grüße \ufffdMöwen"),
        ("ß Grüße".encode()[1:], "\ufffd Grüße"),
        ("price: 5 €".encode()[:-1], "price: 5 \ufffd"),
        ("café".encode()[:-1], "caf\ufffd"),
    ],
)
def test_a_stray_byte_anywhere_spoils_only_itself(content, text):
    assert decode(content) == text


@pytest.mark.parametrize("text", ["KEY=é\n", "café", "5 €", "José,Müller,Søren,François\n" * 20])
def test_a_few_accents_are_windows_1252(text):
    assert decode(text.encode("cp1252")) == text


@given(st.text().filter(lambda text: not text.startswith("\ufeff")))
def test_valid_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize("start", ["price: ", '<meta charset="windows-1251">', "\x1b$B$3$s\x1b(B"])
def test_any_character_can_be_added_to_ascii(start):
    assert edited(f"{start}NEW".encode(), "NEW", "5 € 😀") == f"{start}5 € 😀".encode()


def test_half_of_another_character_is_not_taken_for_the_text():
    text = TEXTS["cp932"] + "表 \\"  # the second byte of 表 is a backslash
    assert edited(text.encode("cp932"), "\\", "/") == text.replace("\\", "/").encode("cp932")


@given(st.sampled_from(list(TEXTS)), st.binary(max_size=12), st.binary(max_size=12))
def test_an_edit_changes_no_other_byte_whatever_is_around_it(encoding, before, after):
    plain = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}.get(encoding, encoding)
    head = TEXTS[encoding].encode(encoding) + before * 4 + "    ".encode(plain)
    content = head + "OLD-TEXT".encode(plain) + after
    if not is_binary(content):
        assert edited(content, "OLD-TEXT", "new") == head + "new".encode(plain) + after


@pytest.mark.parametrize("encoding", ["utf-8", *WIDE_ENCODINGS, *CANDIDATES])
@given(
    text=st.text("a\r\n\ufeffé€я表한ก😀"),
    noise=st.binary(max_size=6),
    cut=st.integers(0, 40),
    chunk=st.integers(1, 9),
)
def test_a_part_is_that_of_the_whole_text_wherever_chunks_end(encoding, text, noise, cut, chunk):
    saved = text.encode(encoding, "ignore")
    content = saved[:cut] + noise + saved[cut:]
    with patch.multiple(encodings, CHUNK=chunk, encoding_of=lambda _: encoding):
        whole = decode(content)
        assert decode_part(content, cut // 4, cut) == (whole[cut // 4 : cut], len(whole))


@pytest.mark.parametrize("encoding", TEXTS)
@pytest.mark.parametrize("chunk", [1, 2, 3, 7])
def test_the_encoding_is_the_same_wherever_chunks_end(encoding, chunk, monkeypatch):
    content = f"plain\r\n{TEXTS[encoding]}\r\nplain".encode(encoding)
    expected = encoding_of(content)
    monkeypatch.setattr(encodings, "CHUNK", chunk)
    assert encoding_of(content) == expected


@given(st.lists(st.sampled_from([b"a", b"b" * 9, b"\xe9", b"\r", b"\n"])).map(b"".join), st.integers(1, 9))
def test_a_guess_goes_by_the_first_lines_that_are_not_ascii(content, chunk):
    lines = b"\n".join(line for line in content.splitlines() if not line.isascii())
    with patch.multiple(encodings, CHUNK=chunk, SAMPLE=12):
        assert encodings._sample(content) == lines[:12]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1251"])
def test_reading_a_part_of_a_long_file_takes_memory_for_that_part(encoding):
    files, text = Workspace(uuid4()), "x" * 12_000_000 + "\n" + TEXTS["cp1251"]
    files.write("a", text.encode(encoding))
    decode(TEXTS["cp1251"].encode(encoding))  # chardet loads its tables once
    tracemalloc.start()
    try:
        output = _read_text(files, "a", 12_000_001, 6)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        files.delete()
    assert output.text == f"Привет\n[It has {len(text):,} characters. Go on with offset 12000007.]"
    assert peak < 3_000_000
