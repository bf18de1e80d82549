"""A workbook's cells, and what its libraries pass over: formulas with no value, and what is hidden.

It is also a reader's program, which writes a line of JSON with remarks, and then one for each row of a sheet.
"""

import io
import json
import posixpath
import re
import sys
from collections.abc import Iterator
from datetime import datetime, time
from itertools import groupby
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile, is_zipfile

from agents.isolation.refusal import refuse

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

# A sheet's XML can be far too large for a tree.
FORMULA = re.compile(
    rb"<(?P<prefix>\w+:|)c\b(?P<attributes>[^<>]*)>\s*<(?P=prefix)f\b[^<>]*?(?:/>|>(?P<formula>[^<]*)</[^<>]+>)\s*"
    rb"(?P<stored><(?P=prefix)v\s*/>|<(?P=prefix)v>(?P<value>[^<]*)</[^<>]+>)?\s*</(?P=prefix)c>"
)
TYPE = re.compile(rb'\st="\w+"')
HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row\b(?=[^<>]*\shidden="(?:1|true)")[^<>]*?\sr="(\d+)"')
HIDDEN_COLUMNS = re.compile(
    rb'<(?:\w+:)?col\b(?=[^<>]*\shidden="(?:1|true)")(?=[^<>]*\smin="(\d+)")[^<>]*?\smax="(\d+)"'
)
HIDDEN_IN_OPEN_DOCUMENT = re.compile(rb'table:visibility="(?:collapse|filter)"')
UNSAVED = "Formulas that were saved with no value are shown as formulas."
MAX_RANGES = 20


def main(name: str) -> None:
    content = sys.stdin.buffer.read()
    filled = with_formulas_shown(content)
    sheets = sheets_of(filled or content, name)
    sheet, others = next(sheets), {each.name: each.height * each.width for each in sheets}
    if max(others.values(), default=0) > sheet.height * sheet.width:  # the first may only be a cover
        names = _listed([sheet.name, *others])
        refuse(f"has several sheets, and its first is not its largest. Give one of {names} as `sheet`")
    remarks = [UNSAVED] if filled else []
    if others:
        remarks.append(f"The sheet {sheet.name!r} was read. For {_listed([*others])}, give `sheet`.")
    if hidden := dict(_hidden_cells(content)).get(sheet.name):
        remarks.append(f"What is hidden was read too: {hidden}.")
    print(json.dumps(remarks))
    for row in sheet.iter_rows(preserve_errors=True):
        print(json.dumps(list(map(_plain, row)), ensure_ascii=False))


def sheets_of(content: bytes, name: str = "") -> Iterator["CalamineSheet"]:
    """Yield that sheet, or else each visible one that has cells. There is at least one."""
    from python_calamine import CalamineError

    try:
        book = _opened(content)
        if name and name not in book.sheet_names:
            refuse(f"has no sheet {name!r}. It has {_listed(book.sheet_names)}")
        names = [name] if name else [each for each in book.sheet_names if each not in _hidden_sheets(book)]
        sheets = (book.get_sheet_by_name(each, load_merged_cells=False) for each in names)
        filled = (each for each in sheets if each.height)
        yield next(filled, None) or refuse("has no rows")
        yield from filled
    except CalamineError:
        refuse("is damaged, locked, or not a workbook")


def what_is_hidden(content: bytes) -> str:
    from python_calamine import CalamineError

    try:
        sheets = _hidden_sheets(_opened(content))
    except CalamineError:
        sheets = []
    found = [f"the sheet {each!r}" for each in sheets]
    found += [f"{cells} of {name!r}" for name, cells in _hidden_cells(content) if name not in sheets]
    if HIDDEN_IN_OPEN_DOCUMENT.search(_parts(content, r"content\.xml").get("content.xml", b"")):
        found.append("some rows or columns")
    return "; ".join(found)


def with_formulas_shown(content: bytes) -> bytes | None:
    """Return a copy in which each formula with no value is a text, or None if there is no such formula."""
    sheets = _parts(content, r"xl/worksheets/[^/]+\.xml")
    with_formulas = {name: xml for name, xml in sheets.items() if b"f>" in xml}
    values = {each["value"] for xml in with_formulas.values() for each in FORMULA.finditer(xml)}
    # XlsxWriter stores 0 for every formula, and asks whatever opens the file to work them out.
    are_stand_ins = values == {b"0"} and b"fullCalcOnLoad" in b"".join(
        _parts(content, r"xl/workbook\.xml").values()
    )

    def shown(cell: re.Match[bytes]) -> bytes:
        is_empty_text = cell["stored"] and b't="str"' in cell["attributes"]
        if (cell["value"] or is_empty_text) and not are_stand_ins:
            return cell[0]
        attributes, formula = TYPE.sub(b"", cell["attributes"]), cell["formula"] or b"(a copied formula)"
        c, v = cell["prefix"] + b"c", cell["prefix"] + b"v"
        return b'<%b%b t="str"><%b>=%b</%b></%b>' % (c, attributes, v, formula, v, c)

    changed = {name: new for name, xml in with_formulas.items() if (new := FORMULA.sub(shown, xml)) != xml}
    if not changed:
        return None
    with ZipFile(io.BytesIO(content)) as package, ZipFile(copy := io.BytesIO(), "w") as out:
        for name in package.namelist():
            out.writestr(name, changed.get(name) or package.read(name))
    return copy.getvalue()


def _opened(content: bytes) -> "CalamineWorkbook":
    from python_calamine import load_workbook

    return load_workbook(io.BytesIO(content))


def _hidden_sheets(book: "CalamineWorkbook") -> list[str]:
    from python_calamine import SheetVisibleEnum

    return [each.name for each in book.sheets_metadata if each.visible != SheetVisibleEnum.Visible]


def _hidden_cells(content: bytes) -> Iterator[tuple[str, str]]:
    """Yield the name of each sheet of an .xlsx file that hides rows or columns, and which."""
    from xlsxwriter.utility import xl_col_to_name

    index = _parts(content, r"xl/(workbook\.xml|_rels/workbook\.xml\.rels)")
    if len(index) < 2:
        return
    paths = {
        each.get("Id"): each.get("Target", "") for each in fromstring(index["xl/_rels/workbook.xml.rels"])
    }
    for sheet in fromstring(index["xl/workbook.xml"]).iterfind(".//{*}sheet"):
        path = next((paths.get(value, "") for key, value in sheet.items() if key.endswith("}id")), "")
        xml = b"".join(_parts(content, re.escape(posixpath.join("xl", path).lstrip("/"))).values())
        if b"hidden=" not in xml:
            continue
        places = enumerate(map(int, HIDDEN_ROW.findall(xml)))
        runs = [[row for _, row in run] for _, run in groupby(places, lambda each: each[1] - each[0])]
        columns = [[xl_col_to_name(int(each) - 1) for each in pair] for pair in HIDDEN_COLUMNS.findall(xml)]
        if found := [_ranges(kind, each) for kind, each in (("row", runs), ("column", columns)) if each]:
            yield sheet.get("name", ""), " and ".join(found)


def _ranges(kind: str, runs: list[Any]) -> str:
    shown = [f"{each[0]}" if each[0] == each[-1] else f"{each[0]}-{each[-1]}" for each in runs[:MAX_RANGES]]
    return f"{kind} {', '.join(shown)}{', …' * (len(runs) > MAX_RANGES)}"


def _parts(content: bytes, pattern: str) -> dict[str, bytes]:
    if not is_zipfile(file := io.BytesIO(content)):
        return {}
    with ZipFile(file) as package:
        return {name: package.read(name) for name in package.namelist() if re.fullmatch(pattern, name)}


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))[:1000]


def _plain(cell: Any) -> Any:
    """A workbook keeps 2026 as 2026.0, and may keep 0.3 as 0.30000000000000004. It shows 15 digits."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else float(f"{cell:.15g}")
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return cell if isinstance(cell, str | int) else str(cell)
