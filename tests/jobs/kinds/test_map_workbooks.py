"""A map takes a workbook as its rows, and gives one back."""

import csv
import io
from datetime import date

import pytest
import xlsxwriter
from django.urls import reverse
from python_calamine import load_workbook

from jobs.conf import conf
from jobs.files.workspace import Workspace
from jobs.kinds.maps.files import files_of
from jobs.models import Task
from jobs.starting import run_now
from jobs.text.cells import as_text_cell
from project.models import Token
from tests.harness.by_hand import finish, latest
from tests.project.bearing import bearing

PORTS = [["port", "due"], ["Oban", 1], ["Cork", 2]]


def workbook(**sheets):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "d.m.yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


@pytest.fixture
def mapped(user, work, tmp_path):
    conf.home = tmp_path

    def mapped(content, file="rows.xlsx", answer="=1+1", **options):
        input = {"kind": "errand", "file": file, **options}
        task = Task.objects.create(owner=user, name="t", kind="map", input=input, keep_workspace=True)
        Workspace(task.pk).write(file, content)
        run = work(run_now(task))
        while child := run.children.live().first():
            finish(child, result=answer if isinstance(answer, dict) else {"text": answer})
        return run if run.ended else work(latest(run))

    return mapped


def asking_for(*names, **properties):
    return {"prompt": "Where?", "output_schema": {"required": list(names), "properties": properties}}


def cells_of(files):
    return list(
        load_workbook(io.BytesIO(files.read("results.xlsx")))
        .get_sheet_by_index(0, load_merged_cells=False)
        .iter_rows()
    )


def warnings_of(run):
    return " ".join(each.data["text"] for each in run.events.filter(type="warning"))


def test_numbers_dates_and_text_come_back_as_they_went_in(mapped):
    row = ["007", -84.2, date(2031, 3, 4), True]
    run = mapped(workbook(One=[["code", "sum", "day", "paid"], row]))
    assert run.children.get().context["row"] == {
        "code": "007",
        "sum": -84.2,
        "day": "2031-03-04",
        "paid": True,
    }
    assert cells_of(files_of(run))[1] == [*row, "=1+1", "succeeded", ""]
    assert cells_of(Workspace(run.task_id)) == cells_of(files_of(run))


@pytest.mark.parametrize(
    ("answer", "headings", "cells"),
    [
        ({"text": "Calm", "tool_calls": [], "cut_short": False}, ["text"], ["Calm"]),
        ({"text": "Cal", "cut_short": True}, ["text", "cut_short"], ["Cal", True]),
        (
            {"text": "{…}", "output": {"port": "OBN", "sea": "Irish", "source": None}},
            ["sea", "source", "result.port"],
            ["Irish", "", "OBN"],
        ),
    ],
)
def test_the_sheet_keeps_its_columns_and_gains_only_the_answers(mapped, answer, headings, cells):
    own = ["port", "note", "Status"]
    book = workbook(One=[own, ["Oban", None, "open"], ["Cork", "Fog", "shut"]])
    run = mapped(book, answer=answer, kind="agent", input=asking_for("sea", "source"))
    assert cells_of(files_of(run))[:2] == [
        [*own, *headings, "item.status", "error"],
        ["Oban", "", "open", *cells, "succeeded", ""],
    ]


def test_columns_follow_the_result_and_its_schema_however_they_were_stored(mapped):
    answer = {"output": {"at": {"x": 1, "north": 2}, "reason": "Fog"}, "text": "{…}"}
    input = asking_for("reason", "at", at={"required": ["north", "x"]})
    files = files_of(mapped(b"port\nOban\n", "a.csv", answer, kind="agent", input=input, workbook=True))
    headings = next(csv.reader(io.StringIO(files.read("results.csv").decode("utf-8-sig"))))
    assert headings[3:6] == ["result.text", "result.output.reason", "result.output.at"]
    assert cells_of(files)[0][1:4] == ["reason", "at.north", "at.x"]


@pytest.mark.parametrize(
    ("sheets", "options", "warning"),
    [
        ({"One": [["Ports in March"], [], *PORTS]}, {}, "'Ports in March' was taken for a title"),
        ({"Blank": [], "One": PORTS, "Two": [["a"], [1]]}, {}, "The sheet 'One' was read. For 'Two', give"),
        ({"One": [["a"], [1]], "Two": PORTS}, {"sheet": "Two"}, ""),
    ],
    ids=["title", "several sheets", "named sheet"],
)
def test_the_table_is_found_and_any_choice_is_told(mapped, sheets, options, warning):
    run = mapped(workbook(**sheets), **options)
    assert [row[:2] for row in cells_of(files_of(run))] == PORTS
    assert warning in warnings_of(run) if warning else not warnings_of(run)


@pytest.mark.parametrize(
    ("content", "options", "problem"),
    [
        (workbook(One=PORTS), {"sheet": "Two"}, "has no sheet 'Two'. It has 'One'"),
        (
            workbook(One=[[], *PORTS, ["Bari", 3, "stray"], ["Hull", 4]]),
            {},
            "line 5: The cell 'stray' is under",
        ),
        (workbook(Cover=[["Exported"], ["today"]], One=PORTS), {}, "Give one of 'Cover', 'One' as `sheet`"),
        (workbook(One=[]), {}, "has no rows"),
        (b"port\nOban\n", {}, "not a workbook"),
        (b'Reviews\nport,review\nOban,"Late, and cold"\nCork,Fine\n', {"file": "a.csv"}, "any title above"),
        (b'Reviews\nBy port\n"port";"review"\n"Oban";"Late; cold"\n', {"file": "a.csv"}, "any title above"),
    ],
    ids=["no such sheet", "stray cell", "cover", "empty", "text", "title", "titles and quotes"],
)
def test_a_file_that_cannot_be_read_starts_no_child(mapped, content, options, problem):
    run = mapped(content, **options)
    assert (problem in run.error["message"], run.children.count()) == (True, 0), run.error


def test_a_map_of_a_csv_file_writes_a_workbook_if_asked_and_the_csv_keeps_what_a_cell_cannot(mapped):
    files = files_of(mapped(b"sum\n-84.20\n", "a.csv", answer="x" * 40_000, workbook=True))
    (row,) = csv.DictReader(io.StringIO(files.read("results.csv").decode("utf-8-sig")))
    assert (row["row.sum"], len(row["result.text"])) == ("-84.20", 40_000)
    assert cells_of(files)[1][1].endswith("x… [The rest is in results.csv.]")


def test_a_map_that_writes_no_workbook_leaves_one_of_that_name_alone(mapped):
    run = mapped(b"sum\n1\n", "a.csv")
    files_of(run).write("results.xlsx", b"mine")
    assert files_of(run).read("results.xlsx") == b"mine"


def test_the_workbook_is_served_by_the_api_and_listed_on_the_runs_page(mapped, user, client):
    run = mapped(workbook(One=PORTS))
    served = bearing(Token(user=user).issue()).get(f"/api/v1/runs/{run.pk}/files/results.xlsx")
    assert b"".join(served) == files_of(run).read("results.xlsx")
    user.is_staff = True
    user.save()
    client.force_login(user)
    assert "results.xlsx" in client.get(reverse("nightcrew:jobs_run_change", args=[run.pk])).text


def test_only_a_number_may_begin_with_a_minus():
    numbers = ["-84.20", "-1,234.50", "-84,20 €", "-$5", "-.5", "-1e-3", "-3%"]
    others = ["-1+1", "-1-1", "-A1", "-", "- milk", "-1\n=2", "+4915112345", "=1", "@a"]
    assert list(map(as_text_cell, numbers + others)) == numbers + [f"'{each}" for each in others]
