"""What a document has beside its plain content reaches the model too."""

import io
from email.message import EmailMessage
from zipfile import ZipFile

import pytest
import xlsxwriter

from jobs.conf import conf
from tests.agents.builtins.test_office import OOXML, word
from tests.harness.reading import Reader
from tests.harness.samples import zipped


@pytest.fixture
def read(tmp_path):
    conf.home = tmp_path

    def read(path, content):
        (reader := Reader()).files.write(path, content)
        return reader.use("read_file", path=path).text

    return read


def parts_of(content):
    with ZipFile(io.BytesIO(content)) as package:
        return {name: package.read(name).decode() for name in package.namelist()}


def workbook(fill):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet("Order")
        sheet.write_row(0, 0, ["item", "count", "sum"])
        sheet.write_row(1, 0, ["rope", 13])
        fill(book, sheet)
    return file.getvalue()


def test_a_word_file_has_its_headers_footers_and_comments(read):
    def part(root, inner):
        return f'<w:{root} xmlns:w="{OOXML}/wordprocessingml/2006/main">{inner}</w:{root}>'

    line = "<w:p><w:r><w:t>{}</w:t></w:r></w:p>".format
    marked = '<w:commentRangeStart w:id="7"/><w:r><w:t>ten days</w:t></w:r><w:commentRangeEnd w:id="7"/>'
    comment = (
        f'<w:comment w:id="7" w:author="Legal" w:date="2031-03-04T09:00:00Z">{line("Thirty.")}</w:comment>'
    )
    parts = parts_of(word(f"Pay within </w:t></w:r>{marked}<w:r><w:t>.")) | {
        "word/header1.xml": part("hdr", line("Invoice") + line("QX-2291")),
        "word/header2.xml": part("hdr", line("Invoice QX-2291")),
        "word/footer1.xml": part("ftr", line("2")),
        "word/footer2.xml": part("ftr", line("Draft")),
        "word/comments.xml": part("comments", comment),
    }
    header, body, *below = read("a.docx", zipped(parts)).strip().split("\n\n")
    assert (header, body.endswith("ten days.")) == ("[Page header: Invoice QX-2291]", True)
    assert below == ["[Page footer: Draft]", '[Comment by Legal (2031-03-04) on "ten days": Thirty.]']
    assert "ten days" in read("b.docx", zipped(parts | {"word/header1.xml": "<broken"}))


@pytest.mark.parametrize(
    ("stored", "shown"),
    [("<v>0</v>", "=B2+7"), ("<v/>", "=B2+7"), ("<v></v>", "=B2+7"), ("", "=B2+7"), ("<v>20</v>", "20")],
)
def test_a_formula_with_no_value_is_shown_as_a_formula(read, stored, shown):
    parts = parts_of(workbook(lambda _, sheet: sheet.write_formula("C2", "=B2+7")))
    content = zipped({name: xml.replace("</f><v>0</v>", f"</f>{stored}") for name, xml in parts.items()})
    assert f"| rope | 13 | {shown} |" in read("a.xlsx", content)


def test_what_a_workbook_hides_is_named(read):
    def hide(book, sheet):
        for row in (2, 3, 5):
            sheet.set_row(row, options={"hidden": True})
            sheet.write(row, 0, "tar")
        sheet.set_column("C:D", options={"hidden": True})
        book.add_worksheet("Costs").hide()

    note = "the sheet 'Costs'; row 3-4, 6 and column C-D of 'Order'"
    assert read("a.xlsx", workbook(hide)).startswith(f"[Hidden in the workbook, and left out here: {note}.]")
    assert "[" not in read("b.xlsx", workbook(lambda *_: None))


def test_a_saved_mail_is_decoded(read):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "office@quay.example", "Fähre fällt aus"
    mail.set_content("Die Überfahrt ist gestrichen.", cte="base64")
    mail.add_attachment(b"%PDF", "application", "pdf", filename="plan.pdf")
    assert read("Notice.EML", mail.as_bytes()).splitlines() == [
        "From: office@quay.example",
        "Subject: Fähre fällt aus",
        "Attached, and not shown: plan.pdf (4 bytes)",
        "",
        "Die Überfahrt ist gestrichen.",
    ]
