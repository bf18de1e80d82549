"""The ranked search of a workspace, and the index behind it."""

import asyncio
import os
import shutil
import unicodedata

import pytest

from agents.catalog import ToolError
from agents.fulltext import rank
from agents.isolation.scratch import Scratch
from agents.search import indexing
from agents.search.citations import citations_in
from agents.search.index import Index
from agents.search.passages import parts_around, passages_of
from jobs.conf import conf
from tests.harness.pdfs import lines, locked, pdf_of, scanned
from tests.harness.reading import Reader

FILLER = "We talked about the weather for a while. "


@pytest.fixture
def reader(tmp_path):
    conf.home = tmp_path
    return Reader()


def fill(reader, files):
    for path, content in files.items():
        reader.files.write(path, content if isinstance(content, bytes) else content.encode())


def found(reader, query, **options):
    return list(reader.use("search_files", query=query, **options).facts.get("files_shown", []))


def test_a_search_that_finds_nothing_names_some_of_the_files(reader):
    assert reader.use("search_files", query="leave").text == "Nothing was found: there are no files."
    fill(reader, {f"alt/{n}.md": "Alt." for n in range(11)} | {"urlaub.md": "Fünf Tage Urlaub."})
    told = reader.use("search_files", query="leave")
    assert told.text.startswith("Nothing was found. Try other words, or read a file: urlaub.md, alt/")
    assert (told.text.endswith(", and 2 more"), told.facts.get("files_shown", {})) == (True, {})
    assert "urlaub" not in reader.use("search_files", query="leave", folder="alt").text


def test_the_best_file_comes_first_whatever_the_order_and_form_of_the_words(reader):
    fill(reader, {f"a{n}.md": "The annual party is over, and we leave." for n in range(30)})
    fill(reader, {"z.md": "You may carry over five unused days of annual leave."})
    assert found(reader, "Is unused leave carried over?")[0] == "z.md"


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Die Rechnungen sind bezahlt.", "Rechnung"),
        ("Les chevaux sont dans le pré.", "cheval"),
        ("Las facturas están en el cajón.", "factura"),
        ("As informações não chegaram.", "informação"),
        ("A informação não chegou.", "informacao"),
        ("De boeken zijn niet hier.", "boek"),
        ("Faktury nie są zapłacone.", "faktura"),
        ("Аллергия на креветки.", "креветка"),
        ("每年可以结转五天年假。", "年假"),
        ("有給休暇は繰り越せます。", "休暇"),
        ("연차휴가는 이월됩니다", "휴가"),
        ("किताबें मेज़ पर हैं", "किताब"),
        (unicodedata.normalize("NFD", "Öl und Wasser"), "öl"),
        ("listOpenIssues()", "issue"),
    ],
)
def test_a_word_is_found_in_another_form(reader, text, query):
    fill(reader, {"a.txt": FILLER, "b.txt": text})
    assert found(reader, query) == ["b.txt"]
    assert rank([("", FILLER), ("", text)], query, 5) == [1]


def test_two_forms_of_a_word_in_a_query_are_one_in_any_language():
    assert rank([("", FILLER), ("", "Das ist ein Meeting.")], "meet meeting", 5) == [1]


def test_an_english_text_is_not_matched_by_another_languages_stem():
    assert rank([("", "The corn is ripe.")], "corner", 5) == []


def test_quotes_ask_for_the_exact_phrase(reader):
    fill(
        reader,
        {"a.md": "Leave is annual.", "b.md": "Annual leaving party.", "c.md": "ANNUAL\n**leave**, x => y"},
    )
    assert found(reader, '"annual leave"') == found(reader, '"=>"') == ["c.md"]
    assert found(reader, '"leave annual"') == []


def test_a_phrase_is_found_wherever_a_long_line_is_cut(reader):
    fill(reader, {f"{n}.md": "word " * (395 + n) + "alpha beta gamma " + "word " * 300 for n in range(8)})
    assert len(found(reader, '"alpha beta gamma"')) == 8


def test_a_passage_says_where_read_file_finds_it(reader):
    fill(reader, {"long.md": f"{FILLER}\r\n" * 400 + "Our insurer is Marlinspike.\r\n" + FILLER * 200})
    hit = reader.use("search_files", query="insurer").text.splitlines()[0]
    offset = int(hit.partition("(offset ")[2].partition(")")[0])
    before = reader.use("read_file", path="long.md").text[:offset]
    assert hit.startswith(f"long.md:{before.count(chr(10)) + 1} ")
    assert "Marlinspike" in hit
    assert "Marlinspike" in reader.use("read_file", path="long.md", offset=offset).text[:300]


def test_a_pdf_gives_its_page_and_one_that_cannot_be_read_says_why(reader):
    fill(reader, {"a.pdf": pdf_of(lines("Nothing here."), lines("Mileage is refunded.")), "b.pdf": locked()})
    text = reader.use("search_files", query="refund").text
    assert text.startswith("a.pdf, page 2: Mileage is refunded.")
    assert "b.pdf: It is locked with a password." in text


@pytest.mark.skipif(not shutil.which("tesseract"), reason="It needs tesseract.")
def test_a_scan_is_searched(reader):
    fill(reader, {"scan.pdf": scanned(pdf_of(lines("The harbour dues are ninety pounds a year.")))})
    assert found(reader, "harbour") == ["scan.pdf"]


def test_the_index_follows_edits_and_keeps_nothing_of_a_deleted_file(reader):
    fill(reader, {"a.md": "zebra", "b.md": "marlinspike"})
    assert found(reader, "zebra marlinspike") == ["a.md", "b.md"]
    fill(reader, {"a.md": "tiger"})
    reader.files.remove("b.md")
    assert (found(reader, "zebra marlinspike"), found(reader, "tiger")) == ([], ["a.md"])
    assert b"marlinspik" not in Index(reader.files).path.read_bytes()
    reader.files.delete()
    assert not any(reader.files.folder.iterdir())


def test_a_file_is_converted_once_even_if_it_is_touched(reader, monkeypatch):
    fill(reader, {"a.md": "zebra"})
    found(reader, "zebra")
    monkeypatch.setattr(indexing.Indexer, "_read", None)
    os.utime(reader.files.root / "a.md", (1, 1))
    assert found(reader, "zebra") == ["a.md"]


def test_a_damaged_index_is_made_again(reader):
    fill(reader, {"a.md": "zebra"})
    found(reader, "zebra")
    Index(reader.files).path.write_bytes(b"junk" * 5000)
    assert found(reader, "zebra") == ["a.md"]


def test_rival_writers_leave_an_index_that_is_whole(reader):
    fill(reader, {f"{n}.md": f"zebra {n}" for n in range(10)})
    index = Index(reader.files)
    asyncio.run(indexing.Indexer(reader.files, Scratch(reader.run.pk)).refresh())
    keeping = [indexing.Change(each, None) for each in index.files().values()]
    index.update([], gone=["1.md", "2.md"])
    index.update(keeping)
    assert len(found(reader, "zebra")) == 10


def test_files_that_there_was_no_time_for_are_named(reader, monkeypatch):
    async def for_ever(*_):
        await asyncio.Event().wait()

    fill(reader, {"slow.md": "zebra"})
    monkeypatch.setattr(indexing.Indexer, "_read", for_ever)
    monkeypatch.setattr("agents.builtins.searching.READING_SECONDS", 0.01)
    assert "left out, such as: slow.md" in reader.use("search_files", query="zebra").text


def test_clutter_is_neither_listed_nor_searched(reader):
    clutter = [".git/config", "app/env/lib/x.py", "app/env/pyvenv.cfg", "app/out/a", "app/b.log", "c.tmp"]
    fill(reader, dict.fromkeys([*clutter, "app/keep.log", "out/a"], "zebra"))
    fill(reader, {".gitignore": "*.tmp\n*.log\n\\\n", "app/.gitignore": "\ufeffout/\r\n!keep.log\r\n"})
    assert sorted(found(reader, "zebra")) == ["app/keep.log", "out/a"]
    assert found(reader, "zebra", folder="app") == ["app/keep.log"]
    assert not [path for path in clutter if path in reader.use("list_files")]
    assert reader.use("list_files", folder="app/out") == "app/out/a\t5"


def test_a_cited_line_is_marked_in_the_text_around_it():
    text = "".join(f"Line {n} {FILLER * 6}\n" for n in range(1, 500))
    (part,) = parts_around(list(passages_of(text)), 0, 300)
    assert part.cited.startswith("Line 300 ")
    assert part.before + part.cited + part.after in text


@pytest.mark.parametrize(
    ("text", "cited"),
    [
        ("See [it](/collections/hr/a%20b.pdf#page=3).", ["/collections/hr/a b.pdf, page 3"]),
        ("[it](</collections/hr/a (1).md#L3-L9>)", ["/collections/hr/a (1).md"]),
        ("It is so (policy.pdf, p. 7).", ["policy.pdf, page 7"]),
        ("In `/collections/hr/a.pdf`, page 2.", ["/collections/hr/a.pdf, page 2"]),
        ("It is in /collections/hr/a.md.", ["/collections/hr/a.md"]),
        ("Here is [the report](report.pdf), and [a page](https://x.test/a.pdf#page=2).", []),
        ("A shop has [shoes](https://x.test/collections/a/b.html).", []),
        ("```\ncat /collections/hr/a.md\n```", []),
    ],
)
def test_what_counts_as_a_citation(text, cited):
    assert list(map(str, citations_in(text))) == cited


def test_read_file_says_which_pages_are_scans(reader):
    fill(reader, {"a.pdf": scanned(pdf_of(lines("The harbour dues are ninety pounds a year.")))})
    assert "[Page 1 is a scan, read by OCR" in reader.use("read_file", path="a.pdf").text


def test_read_file_gives_a_pdfs_text_by_page_and_notes_the_pages_shown(reader):
    fill(reader, {"a.pdf": pdf_of(lines("Contents."), lines("Mileage is refunded.")), "b.pdf": locked()})
    whole = reader.use("read_file", path="a.pdf")
    assert whole.text == "[Page 1]\nContents.\n\n[Page 2]\nMileage is refunded."
    assert whole.facts["files_shown"] == {"a.pdf": [1, 2]}
    assert reader.use("read_file", path="a.pdf", find="refunded").facts["files_shown"] == {"a.pdf": [2]}
    with pytest.raises(ToolError, match="is locked with a password"):
        reader.use("read_file", path="b.pdf")
