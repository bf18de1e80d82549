"""A reader's program. Of a data file, it writes a line of the characters that no font has, and a PNG."""

import json
import math
import os
import sys
import tempfile
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from agents.isolation.charts.data import Sheet, label_of, moment_of
from agents.isolation.refusal import refuse

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_SERIES, MAX_BARS, MAX_SLICES, MAX_TICKS, LABEL_LENGTH = 10, 100, 10, 24, 40
LABELLED_BARS = 24  # up to this many show their values
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # or two dollar signs would make a formula
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titleweight": "bold",
    "axes.titlepad": 14,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "date.converter": "concise",
}

Series = dict[str, list[tuple[Any, float]]]  # the points of each, by its name


def main(order: str) -> None:
    asked = json.loads(order)
    kind, x, title = asked["kind"], asked["x"], asked["title"]
    series = _series(Sheet(sys.stdin.buffer.read()), kind, x, asked["y"], asked["by"])
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"MPLCONFIGDIR": folder, "OPENBLAS_NUM_THREADS": "1"}
        import matplotlib
        from matplotlib.figure import Figure

        words = [title, x, *series, *(str(place) for place in _places(series))]
        fonts, missing = _fonts_for("".join(" ".join(words).split()))
        matplotlib.rcParams.update(STYLE | {"font.family": fonts})
        figure = Figure(figsize=(10, 5.6), dpi=120, layout="constrained")
        axes = figure.subplots()
        if kind == "pie":
            _pie(axes, series)
        else:
            axes.set(xlabel=x, ylabel=asked["y"][0] if len(asked["y"]) == 1 else "")
            drawn = _bars(axes, series, kind == "stacked") if kind in ("bar", "stacked") else None
            drawn = drawn or _points(axes, series, kind == "line")
            if len(series) > 1:
                axes.legend(
                    drawn, map(_short, series), title=asked["by"], loc="upper left", bbox_to_anchor=(1, 1)
                )
        axes.set_title(title, wrap=True)
        sys.stdout.buffer.write(f"{missing[:20]}\n".encode())
        figure.savefig(sys.stdout.buffer, format="png")


def _series(sheet: Sheet, kind: str, x: str, y: list[str], by: str | None) -> Series:
    cells = sheet.column(x)
    places: list[Any] = [label_of(each) or "(empty)" for each in cells]
    if kind in ("line", "scatter"):
        moments, numbers = [moment_of(each) for each in cells], [sheet.number(each) for each in cells]
        is_numeric = all(each is not None and not math.isnan(each) for each in numbers)
        places = moments if all(moments) else numbers if is_numeric else places
    series: Series = defaultdict(list)
    for name in y:
        names = [label_of(each) or "(empty)" for each in sheet.column(by)] if by else [name] * len(places)
        for each, place, number in zip(names, places, sheet.numbers(name), strict=True):
            series[each].append((place, number))
    if len(series) > MAX_SERIES:
        refuse(f"has {len(series):,} values of {by}, and a chart shows {MAX_SERIES} series")
    if kind != "scatter" and any(len(dict(points)) < len(points) for points in series.values()):
        refuse(f"has several rows for one {x}. Aggregate them first, or tell them apart with `by`")
    return series


def _places(series: Series) -> list[Any]:
    """In the file's order, except that dates are sorted, since a series may lack the first."""
    places = list(dict.fromkeys(place for points in series.values() for place, _ in points))
    return sorted(places) if len(series) > 1 and all(map(moment_of, places)) else places


def _bars(axes: "Axes", series: Series, is_stacked: bool) -> list[Any]:
    places = _places(series)
    if len(places) > MAX_BARS:
        refuse(f"would make {len(places):,} bars, and the limit is {MAX_BARS}. Draw a line, or fewer rows")
    is_sideways = len(places) <= 30 and sum(map(len, places)) > 90 and not all(map(moment_of, places))
    width, drawn = 0.8 if is_stacked else 0.8 / len(series), []
    ends: dict[tuple[str, bool], float] = defaultdict(float)  # of each stack, above and below zero
    for index, points in enumerate(series.values()):
        known = [(place, value) for place, value in points if not math.isnan(value)]
        shift, values = 0 if is_stacked else (index + 0.5) * width - 0.4, [value for _, value in known]
        starts = [ends[place, value < 0] for place, value in known]
        middles = [places.index(place) + shift for place, _ in known]
        drawn.append((axes.barh if is_sideways else axes.bar)(middles, values, width, starts))
        if is_stacked:
            for place, value in known:
                ends[place, value < 0] += value
        elif len(places) * len(series) <= (LABELLED_BARS if is_sideways else LABELLED_BARS / 2):
            axes.bar_label(
                drawn[-1],
                [_figure(round(each, 2) if abs(each) > 1 else each) for each in values],
                padding=3,
                fontsize=9,
            )
    if is_sideways:
        axes.set(xlabel=axes.get_ylabel(), ylabel=axes.get_xlabel())
        axes.set_yticks(range(len(places)), map(_short, places))
        axes.invert_yaxis()
    else:
        _name_places(axes, places)
    (axes.set_xmargin if is_sideways else axes.set_ymargin)(0.1)
    _scale(axes.xaxis if is_sideways else axes.yaxis)
    return drawn


def _points(axes: "Axes", series: Series, is_joined: bool) -> list[Any]:
    places, drawn = _places(series), []
    order = {place: index for index, place in enumerate(places)} if isinstance(places[0], str) else {}
    for points in series.values():
        across, up = zip(*sorted((order.get(place, place), value) for place, value in points), strict=True)
        style = ("o-" if len(points) <= 40 else "-") if is_joined else "o"
        drawn += axes.plot(across, up, style, markersize=4, alpha=1 if is_joined else 0.6)
    if order:
        _name_places(axes, places)
    elif isinstance(places[0], float):
        axes.ticklabel_format(axis="x", style="plain", useOffset=False)
        axes.locator_params(axis="x", integer=all(each.is_integer() for each in places))
    _scale(axes.yaxis)
    return drawn


def _pie(axes: "Axes", series: Series) -> None:
    [points] = series.values()
    labels, values = zip(*((place, value) for place, value in points if not math.isnan(value)), strict=True)
    if len(values) > MAX_SLICES or min(values) < 0 or not sum(values):
        refuse(f"does not make a pie, which takes up to {MAX_SLICES} values, none negative. Draw bars")
    axes.pie(values, startangle=90, counterclock=False, wedgeprops={"edgecolor": "white"})
    shares = [
        f"{_short(label)}: {value / sum(values):.1%}" for label, value in zip(labels, values, strict=True)
    ]
    axes.legend(axes.patches, shares, loc="center left", bbox_to_anchor=(1, 0.5))


def _name_places(axes: "Axes", places: list[str]) -> None:
    step = math.ceil(len(places) / MAX_TICKS)
    labels = [_short(each) for each in places[::step]]
    is_tight = max(map(len, labels)) * len(labels) > 80
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_tight else {}
    axes.set_xticks(range(0, len(places), step), labels, **slant)


def _scale(axis: Any) -> None:
    axis.grid()
    axis.set_major_formatter(lambda value, _: _figure(round(value, 12)))


def _figure(value: float) -> str:
    return f"{value + 0:,.15g}" if abs(value) >= 1 else f"{value + 0:.4g}"


def _short(label: str) -> str:
    return label if len(label) <= LABEL_LENGTH else f"{label[: LABEL_LENGTH - 1]}…"


def _fonts_for(text: str) -> tuple[list[str], str]:
    """Return Matplotlib's font and those of the system that fill its gaps, and what they all lack."""
    from matplotlib.font_manager import findfont, fontManager, get_font

    fonts = ["DejaVu Sans"]
    missing = set(map(ord, text)) - get_font(findfont(fonts[0])).get_charmap().keys()
    for each in fontManager.ttflist:
        if (
            missing
            and "Last Resort" not in each.name
            and (found := missing & get_font(each.fname).get_charmap().keys())
        ):
            fonts.append(each.name)
            missing -= found
    return fonts, "".join(map(chr, sorted(missing)))
