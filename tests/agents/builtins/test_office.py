import pytest

from agents.tools.registry import ToolError
from jobs.conf import conf
from tests.harness.reading import Reader
from tests.harness.samples import zipped
from tests.harness.site import Site

OOXML, ODF = "http://schemas.openxmlformats.org", "urn:oasis:names:tc:opendocument:xmlns"


def word(*paragraphs):
    body = "".join(f"<w:p><w:r><w:t>{each}</w:t></w:r></w:p>" for each in paragraphs)
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    part = f'<Override PartName="/word/document.xml" ContentType="{kind}"/>'
    namespace = f"{OOXML}/wordprocessingml/2006/main"
    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{OOXML}/package/2006/content-types">{part}</Types>',
            "word/document.xml": f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>',
        }
    )


def spreadsheet(*rows):
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>".format
    table = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    names = " ".join(f'xmlns:{each}="{ODF}:{each}:1.0"' for each in ("office", "table", "text"))
    body = f'<office:body><office:spreadsheet><table:table table:name="Dues">{table}</table:table>'
    body += "</office:spreadsheet></office:body>"
    content = f"<office:document-content {names}>{body}</office:document-content>"
    return zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content})


@pytest.fixture
def reader(tmp_path):
    conf.home = tmp_path
    return Reader(room=2_000)


def test_a_document_is_read_in_parts_and_searched_with_the_other_files(reader):
    files = {
        "report.docx": word(*(f"Paragraph {n}." for n in range(500)), "Harbour dues are ninety."),
        "sheets/dues.ods": spreadsheet(["Item", "Note", "Sum"], ["Harbour dues", "", "4711"]),
        "notes.txt": "one\nHARBOUR  dues, café".encode("utf-16"),
        "scan.pdf": b"%PDF-1.4",
    }
    for path, content in files.items():
        reader.files.write(path, content)
    assert reader.use("read_file", path="report.docx").text.endswith("Go on with offset 2000.]")
    assert reader.use("read_file", path="report.docx", find="harbour").text.startswith("Harbour dues are")
    found = reader.use("search_files", query="harbour dues").text
    assert "notes.txt:1 (offset 0): one HARBOUR dues, café\n" in found
    assert ("Harbour dues are ninety." in found, "| Harbour dues | | 4711 |" in found) == (True, True)
    assert "[1 could not be searched whole, such as: scan.pdf: It is damaged.]" in found


def test_a_document_is_fetched_whatever_its_type_is_said_to_be(reader):
    with Site() as site:
        conf.private_hosts = {("127.0.0.1", site.port)}
        assert (
            "Harbour dues"
            in reader.use("web_fetch", url=site.page(word("Harbour dues"), kind="text/html")).text
        )


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: zipped({"a.txt": "a"}), "is an archive"),
        (lambda: word("Cut off.")[:-40], "is an archive|is damaged"),
        (lambda: word(" " * 300_000_000), "too large once it is unpacked"),
    ],
    ids=["archive", "cut off", "bomb"],
)
def test_what_is_no_sound_document_is_refused_with_the_reason(reader, make, reason):
    reader.files.write("a.docx", make())
    with pytest.raises(ToolError, match=reason):
        reader.use("read_file", path="a.docx")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("don\u2019t", "don't"),
        ("cafe\u0301", "café"),
        ("see [the docs](a) now", "see the docs now"),
        (r"a\_b", "a_b"),
    ],
)
def test_words_are_found_however_they_are_typeset(reader, text, words):
    reader.files.write("results/mine.txt", text.encode())
    assert reader.use("search_files", query=words).text.startswith("results/mine.txt:1 ")
