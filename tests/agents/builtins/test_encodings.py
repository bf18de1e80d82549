import tracemalloc
from dataclasses import astuple
from unittest.mock import patch
from uuid import uuid4

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from agents.builtins.files import _edit, _read_in
from agents.tools.registry import ToolError
from jobs.files.workspace import Workspace
from jobs.text import encodings
from jobs.text.encodings import decode, is_binary, pieces_of
from jobs.text.parts import occurrences_of, part_of
from tests.harness.reading import Reader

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


def read(content, **how):
    reader = Reader()
    reader.files.write("a", content)
    try:
        return reader.use("read_file", path="a", **how).text
    finally:
        reader.files.delete()


@pytest.mark.parametrize(
    ("encoding", "row"),
    [
        ("gbk", "绿茶,12,明天上午送到仓库"),
        ("big5", "綠茶,12,明天上午送到倉庫"),
        ("cp932", "お茶,12,明日の午前中に倉庫へ届けてください"),
        ("cp949", "녹차,12,내일 오전에 창고로 배송"),
        ("cp1251", "чай;12;привезти на склад завтра утром"),
        ("cp1250", "ryż;30;sprawdzić opakowanie i dostarczyć do magazynu w Łodzi"),
    ],
)
def test_a_csv_from_excel_is_read_and_the_guess_is_named(encoding, row):
    text = read(f"id,n,note\r\n{row}\r\n".encode(encoding))
    assert (row in text, "It does not name its encoding, and was read as" in text) == (True, True)


def test_an_encoding_can_be_given_where_the_guess_is_wrong():
    late = b"x" * 300_000 + b"\n" + "Привет".encode("cp1251")
    assert "Some bytes are not utf-8" in read(late, offset=300_000)
    assert read(late, offset=300_001, encoding="cp1251") == "Привет"
    with pytest.raises(ValidationError, match="Give a name such as"):
        read(late, encoding="base64")


def test_a_log_in_colour_is_text():
    assert read("\x1b[32m✓\x1b[0m passed".encode()) == "\x1b[32m✓\x1b[0m passed"


@given(st.text().filter(lambda text: not text.startswith("\ufeff")))
def test_valid_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize("start", ["price: ", "\x1b$B$3$s\x1b(B"])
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


@pytest.mark.parametrize("encoding", TEXTS)
@given(start=st.integers(0, 40), length=st.integers(0, 40), chunk=st.integers(1, 9))
def test_a_part_is_that_of_the_whole_text_wherever_chunks_end(encoding, start, length, chunk):
    text = TEXTS[encoding]
    with patch.object(encodings, "CHUNK", chunk):
        part = part_of(pieces_of(text.encode(encoding), encoding), start, start + length)
    assert part == (text[start : start + length], len(text))


@given(
    st.lists(st.sampled_from(["High\nwater", "high **WATER**", "\n", "x" * 250, "y"]), max_size=20),
    st.integers(1, 700),
)
def test_words_are_found_in_the_same_places_wherever_pieces_end(parts, size):
    text = "".join(parts)
    places = list(occurrences_of("high water", [text[at : at + size] for at in range(0, len(text), size)]))
    assert [each[:2] for each in map(astuple, places)] == [
        each[:2] for each in map(astuple, occurrences_of("high water", [text]))
    ]
    assert bool(places) == ("igh" in text)
    assert all(
        text[each.offset :].startswith(each.text) and text.count("\n", 0, each.offset) + 1 == each.line
        for each in places
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1251"])
def test_reading_a_part_of_a_long_file_takes_memory_for_that_part(encoding):
    files, text = Workspace(uuid4()), TEXTS["cp1251"].ljust(12_000_000, "x") + "\n" + TEXTS["cp1251"]
    files.write("a", text.encode(encoding))
    decode(TEXTS["cp1251"].encode(encoding))  # chardet loads its tables once
    tracemalloc.start()
    try:
        output = _read_in(files, "a", 12_000_001, None, encoding, 6).told()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        files.delete()
    assert output == f"Привет\n[It has {len(text):,} characters. Go on with offset 12000007.]"
    assert peak < 3_000_000
