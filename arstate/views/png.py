"""The latest segment's chart as a picture. It needs matplotlib, which is the extra `plot`."""

from __future__ import annotations

import io
import warnings
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from arstate import text
from arstate.views import chart
from arstate.views.summary import OUTCOMES, Part, Summary

_INK, _SOFT, _RULE = "#1b2028", "#626c7a", "#e4e7ec"
_COLOURS = {"keep": "#0b815a", "checks_failed": "#b36b00", "crash": "#cf3b3b"}
_LABELLED = 4  # the largest gains are named


def render(summary: Summary) -> bytes:
    part, out = summary.latest.charted(), io.BytesIO()
    # A `$` in a description is a dollar, and a character that the font lacks is a box rather than a warning.
    with rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 10}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure((10, 5.4), dpi=160, facecolor="white")
        figures = [
            f"{label} {figure}" + f", {said}" * (label == part.facts[-1][0] != "Runs")
            for label, figure, said in part.facts
        ]
        figure.text(0.03, 0.93, text.plain(part.title, 80), size=15, weight="bold", color=_INK)
        figure.text(0.03, 0.88, text.plain("  ·  ".join([part.measure, *figures]), 140), color=_SOFT)
        figure.text(0.03, 0.015, text.plain(summary.banner, 150), size=8, color=_COLOURS["checks_failed"])
        axes = figure.add_axes((0.09, 0.13, 0.88, 0.66))
        if axis := chart.main_axis(part):
            _frame(axes, part, axis)
            _marks(axes, part, axis)
            _labels(axes, part, axis)
        else:
            axes.set_axis_off()
            axes.text(0.5, 0.5, "No values to chart.", ha="center", color=_SOFT)
        figure.savefig(out, format="png")
    return out.getvalue()


def _frame(axes: Axes, part: Part, axis: chart.Axis) -> None:
    axes.set(xlim=(-0.5, len(part.rows) - 0.5), ylim=(0, 1), axisbelow=True)
    for side, ticks in ((axes.xaxis, chart.run_ticks(part, 10)), (axes.yaxis, axis.ticks(7))):
        side.set_ticks([place for place, _ in ticks], labels=[label for _, label in ticks])
    axes.set_xlabel("run", color=_SOFT)
    axes.set_ylabel(text.plain(part.segment.unit or part.name, 40) + axis.remark, color=_SOFT)
    axes.tick_params(length=0, pad=7, colors=_SOFT)
    axes.grid(axis="y", color=_RULE)
    axes.spines[:].set_visible(False)


def _marks(axes: Axes, part: Part, axis: chart.Axis) -> None:
    size = 34 if len(part.rows) < 300 else 7
    for status, word in OUTCOMES.items():
        rows = [(position, row) for position, row in enumerate(part.rows) if row.run.status == status]
        colour, layer = _COLOURS.get(status, "#8d97a5"), 3 + (status == "keep")
        for position, row in rows if status == "keep" or len(part.rows) < 300 else ():
            if span := row.span:
                axes.plot([position] * 2, [axis.height(end) for end in span], color=colour, alpha=0.45)
        places = [(n, -1 if row.value is None else axis.height(row.value)) for n, row in rows]
        for marker in "ox^v":  # a run with no value is a cross, and one beyond the axis an arrow
            if points := [(x, max(y, 0)) for x, y in places if {-1.0: "x", 0.0: "v", 1.0: "^"}.get(y, "o") == marker]:
                xs, ys = zip(*points, strict=True)
                axes.scatter(xs, ys, size, colour, marker=marker, label=word, zorder=layer, clip_on=False)
                word = ""
    if steps := chart.best_steps(part):
        heights = [axis.height(value) for _, value in steps]
        axes.step([x for x, _ in steps], heights, where="post", color=_COLOURS["keep"], lw=1.8, label="best so far")
    axes.legend(
        loc="lower right", bbox_to_anchor=(1, 1.01), ncols=6, frameon=False, labelcolor=_SOFT, handletextpad=0.3
    )


def _labels(axes: Axes, part: Part, axis: chart.Axis) -> None:
    """Name the largest gains, each beside its step: on the left if there is room, since fewer runs stand there."""
    gains = [
        (axis.height(row.best) - axis.height(row.before), position, axis.height(row.best))
        for position, row in enumerate(part.rows)
        if row.before is not None and row.best is not None and row.best != row.before
    ]
    taken: list[float] = []
    for gain, position, height in sorted(gains, key=lambda item: -abs(item[0]))[:_LABELLED]:
        middle = height - gain / 2
        if all(abs(middle - other) > 0.05 for other in taken):
            taken.append(middle)
            label = text.plain(part.rows[position].run.description, 44)
            side, gap = ("right", -7) if len(label) < 125 * position / len(part.rows) else ("left", 7)
            halo = [withStroke(linewidth=3, foreground="white")]
            style: dict[str, Any] = {
                "ha": side,
                "va": "center",
                "size": 8,
                "color": _INK,
                "path_effects": halo,
                "zorder": 5,
            }
            axes.annotate(label, (position, middle), (gap, 0), textcoords="offset points", **style)
