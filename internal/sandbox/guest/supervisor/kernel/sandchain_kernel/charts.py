"""Reads a drawn Matplotlib figure back as data: its type, its labels, and the numbers that it shows."""

import re
from collections.abc import Callable
from typing import Any

Chart = dict[str, Any]

_UNIT = re.compile(r"\(([^()]+)\)|\[([^\[\]]+)\]")
_MAX_POINTS = 50_000
# Matplotlib keeps a bar as a corner and a size, and a wedge as two angles. Rounding undoes what that arithmetic adds.
_DIGITS = 12
_ANGLE_DECIMALS = 4


def describe(figure: Any) -> Chart:
    """Return one chart, or for several subplots a chart of charts. A colour bar is no subplot."""
    plots = [axes for axes in figure.axes if axes.get_visible() and axes.get_label() != "<colorbar>"]
    title = figure.get_suptitle() or None
    if len(plots) != 1:
        return {"type": "superchart" if plots else "unknown", "title": title, "elements": list(map(_plot, plots))}
    chart = _plot(plots[0])
    return chart | {"title": chart["title"] or title}


def _plot(axes: Any) -> Chart:
    title = axes.get_title() or axes.get_title("left") or axes.get_title("right") or None
    for kind, read in _READERS if axes.name == "rectilinear" else ():
        if elements := read(axes):
            chart = {"type": kind, "title": title, "elements": elements}
            for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)) if kind != "pie" else ():
                fields = _label(axis) | (_ticks(axis) if kind in ("line", "scatter") else {})
                chart |= {f"{name}_{key}": value for key, value in fields.items()}
            return chart
    return {"type": "unknown", "title": title, "elements": []}


def _is(artist: object, class_name: str) -> bool:
    return any(base.__name__ == class_name for base in type(artist).__mro__)


def _name(artist: Any, otherwise: str) -> str:
    label = str(artist.get_label() or "_")
    return otherwise if label.startswith("_") else label


def _round(number: float) -> float:
    return float(f"{number:.{_DIGITS}g}")


def _label(axis: Any) -> Chart:
    label = axis.get_label_text()
    units = _UNIT.findall(label)
    return {"label": label or None, "unit": "".join(units[-1]) if units else None}


def _scale(axis: Any) -> str:
    converter = axis.get_converter() if hasattr(axis, "get_converter") else axis.converter
    if _is(converter, "StrCategoryConverter"):
        return "categorical"
    if _is(converter, "DateConverter") or _is(converter, "_SwitchableDateConverter"):
        return "datetime"
    return str(axis.get_scale())


def _values(axis: Any, positions: Any) -> list[Any]:
    """Return what positions along an axis stand for: dates, the names of categories, or themselves."""
    scale, numbers = _scale(axis), [float(position) for position in positions]
    if len(numbers) > _MAX_POINTS:
        raise OverflowError
    if scale == "categorical":
        return [axis.get_major_formatter()(number) or number for number in numbers]
    if scale != "datetime":
        return numbers
    return [_date(axis, number).isoformat() if number == number else None for number in numbers]  # noqa: PLR0124 - NaN


def _date(axis: Any, number: float) -> Any:
    if frequency := getattr(axis, "freq", None):  # pandas draws a regular series against the numbers of periods.
        from pandas import Period

        return Period(ordinal=round(number), freq=frequency).start_time
    from matplotlib.dates import num2date

    return num2date(number)


def _ticks(axis: Any) -> Chart:
    scale, positions = _scale(axis), axis.get_majorticklocs()
    return {
        "scale": scale,
        "ticks": _values(axis, positions),
        "tick_labels": [label.get_text() for label in axis.get_majorticklabels()],
    }


def _tick_at(axis: Any, position: float) -> str:
    """Return the label of the nearest tick if the ticks name things, and otherwise the position's own value."""
    ticks = list(zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False))
    if ticks and (_scale(axis) == "categorical" or _is(axis.get_major_locator(), "FixedLocator")):
        return str(min(ticks, key=lambda tick: abs(tick[0] - position))[1].get_text())
    value = _values(axis, [position])[0]
    return value if isinstance(value, str) else f"{value:.{_DIGITS}g}"


def _series(axes: Any, label: str, points: Any) -> Chart:
    xs, ys = _values(axes.xaxis, points[:, 0]), _values(axes.yaxis, points[:, 1])
    return {"label": label, "points": list(zip(xs, ys, strict=True))}


def _data_lines(axes: Any) -> list[Any]:
    """Leave out the likes of axhline, which are not placed by data on both axes."""
    return [line for line in axes.lines if line.get_transform() is axes.transData]


def _lines(axes: Any) -> list[Chart]:
    lines = [line for line in _data_lines(axes) if len(line.get_xydata())]
    return [_series(axes, _name(line, f"Line {n}"), line.get_xydata()) for n, line in enumerate(lines)]


def _scatters(axes: Any) -> list[Chart]:
    groups = [group for group in axes.collections if _is(group, "PathCollection") and len(group.get_offsets())]
    return [_series(axes, _name(group, f"Group {n}"), group.get_offsets()) for n, group in enumerate(groups)]


def _bars(axes: Any) -> list[Chart]:
    elements = []
    for n, bars in enumerate(group for group in axes.containers if _is(group, "BarContainer")):
        for bar in bars:
            x, y = bar.get_center()
            across = bars.orientation == "horizontal"
            label = _tick_at(axes.yaxis, y) if across else _tick_at(axes.xaxis, x)
            value = _round(bar.get_width() if across else bar.get_height())
            elements.append({"label": label, "group": _name(bars, f"Group {n}"), "value": value})
    return elements


def _wedges(axes: Any) -> list[Chart]:
    return [
        {"label": _name(w, ""), "angle": round(abs(float(w.theta2 - w.theta1)), _ANGLE_DECIMALS), "radius": float(w.r)}
        for w in axes.patches
        if _is(w, "Wedge")
    ]


def _boxes(axes: Any) -> list[Chart]:
    """Find box plots, upright or lying. Matplotlib keeps no more of one than its lines."""
    lines = [(line.get_xydata(), line.get_linestyle() == "None") for line in _data_lines(axes)]
    lying = [(points[:, ::-1], marks) for points, marks in lines]
    return _upright_boxes(axes.xaxis, lines) or _upright_boxes(axes.yaxis, lying)


def _upright_boxes(axis: Any, lines: list[tuple[Any, bool]]) -> list[Chart]:
    """Take for a box each place with two whiskers, one above the other, and a line across between them."""
    whiskers: dict[float, list[list[float]]] = {}
    levels: dict[float, list[float]] = {}
    outliers: dict[float, list[float]] = {}
    for points, marks in lines:
        match points[:3].tolist():
            case [[x, _], *_] if marks:
                outliers[_round(x)] = points[:, 1].tolist()  # The outliers are drawn after any mark for the mean.
            case [[x, start], [other_x, end]] if x == other_x:
                whiskers.setdefault(_round(x), []).append([start, end])
            case [[x, y], [other_x, other_y]] if y == other_y:
                levels.setdefault(_round((x + other_x) / 2), []).append(y)
    elements = []
    for x, pair in whiskers.items():
        match pair, levels.get(x, []):
            # The two caps, if there are any, are drawn before the median.
            case [[first, low], [third, high]], [_, _, median, *_] | [median, *_] if first <= median <= third:
                numbers = {"min": low, "first_quartile": first, "median": median, "third_quartile": third, "max": high}
                beyond = [y for y in outliers.get(x, []) if not low <= y <= high]
                elements.append({"label": _tick_at(axis, x), **numbers, "outliers": beyond})
    return elements


# A plot that mixes kinds is described as the first of these that it has.
_READERS: tuple[tuple[str, Callable[[Any], list[Chart]]], ...] = (
    ("pie", _wedges),
    ("bar", _bars),
    ("box_and_whisker", _boxes),
    ("scatter", _scatters),
    ("line", _lines),
)
