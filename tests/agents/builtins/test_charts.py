"""The `chart` tool."""

import io
import math
from datetime import date, datetime

import pytest
from PIL import Image

from agents.isolation.charts.data import Sheet
from agents.isolation.charts.drawing import _series
from agents.models import Agent, Message
from agents.services.sql._program.exports import write_xlsx
from jobs.starting import start
from tests.harness.model import use

BLUE, ORANGE = (31, 119, 180), (255, 127, 14)


def test_the_bars_are_as_tall_as_the_files_numbers(transactional_db, user, scripted, work):
    Agent.objects.create(owner=user, name="a", tools=["*"])
    prompt = scripted.script(
        use("write_file", path="sales.csv", content="month,shop,total\nMay,$a$,100\nMay,_b,300\n"),
        use("chart", path="sales.csv", x="month", y="total", by="shop"),
        use("chart", path="sales.csv", x="month", y=["sum"]),
        use(
            "chart", path="sales.csv", x="shop", y="total", kind="pie", title="\U0010fffd", save_as="pie.png"
        ),
    )
    run = work(start("agent", {"agent": "a", "prompt": prompt}, principal=user))
    _, drawn, refused, boxed = Message.objects.filter(run=run, role="tool").order_by("pk")
    assert drawn.text == "Saved sales.png."
    picture = Image.open(io.BytesIO(drawn.conversation.files.read("sales.png"))).convert("RGB")
    areas = {colour: count for count, colour in picture.getcolors(10**6)}
    assert areas[ORANGE] / areas[BLUE] == pytest.approx(3, rel=0.03)
    assert "sales.csv has no column 'sum'. It has: month, shop, total." in refused.text
    assert boxed.text.startswith("Saved pie.png. No installed font has")


@pytest.mark.parametrize(
    "content",
    [
        b'n,v\na,"1,234.5"\nb,-2\nc,\n',
        "n;v\nä;1234,5\nb;-2\nc\n".encode("cp1252"),
        "n\tv\na\t1234.5\nb\t-2\nc\t\n".encode("utf-16"),
    ],
)
def test_numbers_are_read_as_spreadsheets_write_them(content):
    *known, gap = Sheet(content).numbers("v")
    assert (known, math.isnan(gap)) == ([1234.5, -2], True)


def test_a_workbooks_dates_make_a_time_axis(tmp_path):
    write_xlsx(["day", "n"], [[date(2026, 3, 1), 4]], file := io.BytesIO(), 10**6, tmp_path)
    assert _series(Sheet(file.getvalue()), "line", "day", ["n"], "") == {"n": [(datetime(2026, 3, 1), 4)]}  # noqa: DTZ001


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"x,y\na,1\na,2\n", "several rows for one x"),
        (b"x,y\na,1\nb,n/a\n", "'n/a' in row 3 of y"),
        (b'x,y\na,"1,5"\n', "not a number"),
        (b"x,y\n", "no rows"),
        (b"PK\x03\x04 and no more", "not a workbook"),
    ],
)
def test_data_that_would_make_a_wrong_chart_is_refused(content, reason, capsys):
    with pytest.raises(SystemExit):
        _series(Sheet(content), "bar", "x", ["y"], "")
    assert reason in capsys.readouterr().err
