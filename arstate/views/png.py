"""The latest segment's chart as a picture. It needs matplotlib, which is the extra `plot`."""

import io
import warnings
from collections import defaultdict
from itertools import pairwise

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from arstate import text
from arstate.views import chart
from arstate.views.summary import Part, Summary

_INK = "#1b2028"
_SOFT = "#626c7a"
_GREEN = "#0b815a"
_AMBER = "#b36b00"
_COLOURS = {
    "baseline": _INK,
    "keep": _GREEN,
    "likely": _GREEN,
    "checks_failed": _AMBER,
    "crash": "#cf3b3b",
    "final": "#2b5fd9",
}
_MARKERS = {None: "x", 0.0: "v", 1.0: "^"}  # by height: a run with no value, and one beyond the axis
_NAMED_GAINS = 4


def render(summary: Summary) -> bytes:
    part = summary.latest
    picture = io.BytesIO()
    # A `$` in a description is a dollar, and a character that the font lacks is a box rather than a warning.
    with rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 10}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure((10, 5.4), dpi=160, facecolor="white")
        figure.text(0.03, 0.93, text.plain(part.title, 80), size=15, weight="bold", color=_INK)
        figure.text(0.03, 0.9, _caption(part), va="top", color=_SOFT, linespacing=1.5)
        figure.text(0.03, 0.015, text.plain(summary.banner, 150), size=8, color=_AMBER)
        axes = figure.add_axes((0.09, 0.13, 0.88, 0.62))
        if plot := chart.of(part):
            _frame(axes, plot)
            _marks(axes, plot)
            _name_gains(axes, part, plot)
        else:
            axes.set_axis_off()
            axes.text(0.5, 0.5, "No values to chart.", ha="center", color=_SOFT)
        figure.savefig(picture, format="png")
    return picture.getvalue()


def _caption(part: Part) -> str:
    *values, runs = (f"{fact.label} {fact.figure} ({fact.remark})" for fact in part.facts())
    return "\n".join(text.plain(" · ".join(line), 140) for line in (values, [runs, part.measure]))


def _frame(axes: Axes, plot: chart.Chart) -> None:
    axes.set(xlim=(-0.5, len(plot.marks) - 0.5), ylim=(0, 1), axisbelow=True)
    for side, ticks in ((axes.xaxis, plot.run_ticks(10)), (axes.yaxis, plot.axis.ticks(7))):
        side.set_ticks([place for place, _ in ticks], labels=[label for _, label in ticks])
    axes.set_xlabel("run", color=_SOFT)
    axes.set_ylabel(text.plain(plot.title, 60), color=_SOFT)
    axes.tick_params(length=0, pad=7, colors=_SOFT)
    axes.grid(axis="y", color="#e4e7ec")
    axes.spines[:].set_visible(False)


def _marks(axes: Axes, plot: chart.Chart) -> None:
    for kind, label in chart.LEGEND.items():
        colour = _COLOURS.get(kind, "#8d97a5")
        by_marker = defaultdict(list)
        for mark in plot.marks:
            if mark.kind == kind:
                by_marker[_MARKERS.get(mark.height, "o")].append((mark.position, mark.height or 0))
                if mark.span:
                    axes.vlines(mark.position, min(mark.span), max(mark.span), color=colour, alpha=0.45)
        for marker, points in by_marker.items():
            axes.plot(
                *zip(*points, strict=True),
                marker,
                color=colour,
                markerfacecolor="white" if kind == "likely" else colour,
                markersize=2.5 if plot.crowded else 6,
                label=label,
                zorder=3 if kind == "discard" else 4,
                clip_on=False,
            )
            label = ""  # a kind stands in the legend once
    if plot.steps:
        axes.step(*zip(*plot.steps, strict=True), where="post", color=_GREEN, lw=1.8, label="best so far")
    axes.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=9,
        frameon=False,
        labelcolor=_SOFT,
        handletextpad=0.4,
        handlelength=1,
        columnspacing=1,
    )


def _name_gains(axes: Axes, part: Part, plot: chart.Chart) -> None:
    """Name the largest gains, each beside its step: on the left if there is room, since fewer runs stand there."""
    gains = [
        (abs(after - before), position, (after + before) / 2)
        for (_, before), (position, after) in pairwise(plot.steps)
        if plot.marks[position].kind in ("keep", "likely") and after != before
    ]
    taken: list[float] = []
    for _, position, height in sorted(gains, reverse=True)[:_NAMED_GAINS]:
        if any(abs(height - other) < 0.05 for other in taken):
            continue
        taken.append(height)
        label = text.plain(part.rows[position].run.description, 44)
        on_the_left = len(label) < 125 * position / len(part.rows)
        axes.annotate(
            label,
            (position, height),
            (-7 if on_the_left else 7, 0),
            textcoords="offset points",
            ha="right" if on_the_left else "left",
            va="center",
            size=8,
            path_effects=[withStroke(linewidth=3, foreground="white")],
            zorder=5,
        )
