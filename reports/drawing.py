"""Figures as SVG. Each is one panel, sized to read on a phone and on a slide.

Series differ in marker as well as in colour (Okabe and Ito's palette), so they survive colour blindness and grey print.
"""

import io
import math
import textwrap
import warnings
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import Bbox

from .content import NEUTRAL, Curve, GridMap, Plot
from .wording import figure, power_of_ten

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = "os^DvPX"
INK = "#222222"
WIDTH = 5.0  # inches, as are all lengths of the layout
_LINES: dict[str, dict[str, Any]] = {
    "measured": {"linewidth": 1.9},
    "theory": {"linewidth": 1.3, "linestyle": (0, (4, 2)), "zorder": 4},
    "bound": {"linewidth": 1.3, "linestyle": (0, (6, 1.5, 1, 1.5)), "zorder": 4},
    "fit": {"linewidth": 2, "linestyle": (0, (0.1, 1.8)), "dash_capstyle": "round"},
}
_STYLE = {
    "font.size": 11,
    "text.parse_math": False,  # a $ in a user's name is a dollar
    "svg.hashsalt": "bellcheck",  # the same data gives the same bytes
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#777777",
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.fontsize": 10,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), "#777777"),
}
_CELLS = {"wall": ("#555555", ""), "cliff": ("#b9b9b9", "×"), "hole": ("#b9b9b9", "×"), "goal": ("#f6d97b", "G")}
_LARGEST = 1e100  # beyond it a run has diverged, and axes overflow


def svg(content: Plot | GridMap) -> bytes:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():  # whatever the user's own style
        warnings.filterwarnings("ignore", "Glyph .* missing")
        drawn = _plot(content) if isinstance(content, Plot) else _map(content)
        drawn.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
    return file.getvalue()


def _canvas(title: str, left: float, width: float, height: float, below: float) -> tuple[Figure, Axes]:
    """Fixed margins keep the axes of neighbouring figures alike."""
    lines = textwrap.wrap(title, 44, max_lines=3, placeholder="…")
    total = below + height + 0.25 + 0.21 * len(lines)
    canvas = Figure((WIDTH, total))
    canvas.text(0.02, 1 - 0.08 / total, "\n".join(lines), va="top", size=12, weight="bold")
    return canvas, canvas.add_axes((left / WIDTH, below / total, width / WIDTH, height / total))


def _legend_shape(labels: list[str]) -> tuple[list[str], int, float]:
    """The labels as shown, the number of columns, and the height needed."""
    columns = 2 if max(map(len, labels), default=0) <= 23 else 1
    shown = [textwrap.fill(label, 52, max_lines=3, placeholder="…") for label in labels]
    return shown, columns, 0.21 * math.ceil(sum(1 + label.count("\n") for label in shown) / columns) + 0.1


def _legend(canvas: Figure, handles: list[Any], labels: list[str], columns: int) -> None:
    if handles:
        canvas.legend(handles, labels, loc="lower center", ncols=columns, labelspacing=0.4, handlelength=2.4,
                      columnspacing=1.2, borderaxespad=0.1)  # fmt: skip


def _plot(plot: Plot) -> Figure:
    labels, columns, room = _legend_shape([curve.label for curve in plot.curves if curve.in_legend])
    canvas, axes = _canvas(plot.title, 0.82, WIDTH - 1.08, 2.7, 0.58 + room)
    heights = np.concatenate([np.ravel(curve.y) for curve in plot.curves])
    logged = {"x": "x" in plot.log, "y": "y" in plot.log and bool(((heights > 0) & (heights < _LARGEST)).any())}
    axes.set(xscale="log" if logged["x"] else "linear", yscale="log" if logged["y"] else "linear")
    lines = [_curve(axes, curve, logged["y"]) for curve in plot.curves]
    axes.set(xlabel=plot.x, ylabel=plot.y, xmargin=0.02, ylim=plot.y_range)
    axes.grid()
    _ticks(axes.xaxis, logged["x"], whole=all(np.asarray(curve.x).dtype.kind == "i" for curve in plot.curves))
    _ticks(axes.yaxis, logged["y"], whole=False)
    widest = max(len(label.get_text()) for label in axes.get_yticklabels())
    box = axes.get_position()
    axes.set_position(Bbox.from_extents(max(box.x0, (0.4 + 0.1 * widest) / WIDTH), box.y0, box.x1, box.y1))
    _legend(canvas, [line for line, curve in zip(lines, plot.curves, strict=True) if curve.in_legend], labels, columns)
    return canvas


def _curve(axes: Axes, curve: Curve, log: bool) -> Any:
    x, y = np.broadcast_arrays(curve.x, np.asarray(curve.y, float))
    colour = INK if curve.colour == NEUTRAL else COLOURS[curve.colour % len(COLOURS)]
    style: dict[str, Any] = _LINES[curve.kind] | {"color": colour}
    if curve.kind == "measured":
        every = None if len(x) <= 12 else (0.025 * (curve.colour % 5), 0.13)  # staggered, so that none hides another
        style |= {"marker": MARKERS[curve.colour % len(MARKERS)], "markersize": 5.5, "markeredgewidth": 0.6}
        style |= {"markeredgecolor": "white", "markevery": every}
    if curve.band:
        low, high = (np.clip(edge, -_LARGEST, _LARGEST) for edge in curve.band)
        low = np.maximum(low, np.minimum(y, high) / 30) if log else low  # one that reaches 0 has no end on this axis
        axes.fill_between(x, low, high, (high < _LARGEST) & ((low > 0) | (not log)), color=colour, alpha=0.16, lw=0)
    return axes.plot(x, np.where((np.abs(y) < _LARGEST) & ((y > 0) | (not log)), y, np.nan), **style)[0]


def _ticks(axis: Any, log: bool, whole: bool) -> None:
    if not log:
        axis.set_major_locator(MaxNLocator(6, integer=whole, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: figure(round(value, 12), 4)))
        return
    low, high = axis.get_view_interval()
    narrow = high / low < 150
    steps = (1,) if not narrow else (1, 2, 5) if high / low > 4 else tuple(range(1, 10))
    axis.set_major_locator(LogLocator(subs=steps, numticks=8))
    axis.set_minor_locator(LogLocator(subs=tuple(range(2, 10)) if high / low < 1e5 else (), numticks=99))
    axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter(FuncFormatter(lambda value, _: figure(value, 2) if narrow else _decade(value)))


def _decade(value: float) -> str:
    exponent = round(math.log10(value))
    return {0: "1", 1: "10"}.get(exponent) or power_of_ten(exponent)


def _map(content: GridMap) -> Figure:
    grid = content.mdp.grid
    assert grid
    rows, columns = grid.shape
    cell = min((WIDTH - 0.2) / columns, 3.2 / rows, 0.9)
    labels, legend_columns, room = _legend_shape(list(content.paths))
    below = room + 0.05 if content.values is None else 0.62
    canvas, axes = _canvas(content.title, (WIDTH - cell * columns) / 2, cell * columns, cell * rows, below)
    axes.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), xticks=[], yticks=[])
    axes.spines[:].set_visible(True)
    if content.values is not None:
        _values(canvas, axes, content, cell)
    _cells(axes, content, cell)
    lines = []
    for k, path in enumerate(content.paths.values()):
        y, x = np.array([grid.cells[s] for s in path]).T + 0.2 * (k - (len(content.paths) - 1) / 2)
        for end, next_to in ((0, 1), (-1, -2)):  # stop short of the letters S and G
            x[end], y[end] = 0.55 * x[end] + 0.45 * x[next_to], 0.55 * y[end] + 0.45 * y[next_to]
        lines += axes.plot(x, y, color=COLOURS[k], marker=MARKERS[k], markersize=5, markevery=slice(1, -1), lw=2)
    _legend(canvas, lines, labels, legend_columns)
    return canvas


def _cells(axes: Axes, content: GridMap, cell: float) -> None:
    grid = content.mdp.grid
    assert grid
    line = {"colors": "#cccccc", "linewidths": min(0.8, 2 * cell)}
    axes.hlines(np.arange(grid.shape[0] - 1) + 0.5, -0.5, grid.shape[1] - 0.5, **line)
    axes.vlines(np.arange(grid.shape[1] - 1) + 0.5, -0.5, grid.shape[0] - 0.5, **line)
    valued = {grid.cells[s] for s in np.flatnonzero(content.mdp.reachable)} if content.values is not None else ()
    for (row, column), kind in grid.kinds.items():
        if kind in _CELLS and (row, column) in valued:  # an exit that pays on leaving shows its value, framed
            axes.add_patch(Rectangle((column - 0.44, row - 0.44), 0.88, 0.88, fill=False, edgecolor="#999999", lw=1.5))
        elif kind in _CELLS:
            colour, mark = _CELLS[kind]
            axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, facecolor=colour, linewidth=0))
            axes.text(column, row, mark, ha="center", va="center_baseline", size=min(15, 36 * cell), weight="bold")
        elif kind == "start" and content.values is None:
            axes.text(column, row, "S", ha="center", va="center_baseline", size=min(15, 36 * cell), weight="bold")
        elif kind == "start":
            box = {"boxstyle": "square,pad=0.12", "facecolor": "white", "linewidth": 0}
            axes.text(column - 0.42, row - 0.42, "S", va="top", size=min(9, 19 * cell), weight="bold", bbox=box)


def _values(canvas: Figure, axes: Axes, content: GridMap, cell: float) -> None:
    mdp, grid = content.mdp, content.mdp.grid
    assert grid and content.values is not None
    shown = np.flatnonzero(mdp.reachable & (np.abs(content.values) < _LARGEST))
    values, (y, x) = content.values[shown], np.array(grid.cells)[shown].T
    low, high = content.limits or ((values.min(), values.max()) if shown.size else (0, 1))
    scale, picture = Normalize(low, high if high > low else low + 1), np.full(grid.shape, np.nan)
    picture[y, x] = values
    edges = (np.arange(size + 1) - 0.5 for size in reversed(grid.shape))
    mesh = axes.pcolormesh(*edges, picture, cmap="GnBu", norm=scale, rasterized=picture.size > 1000)
    height = canvas.get_figheight()
    bar = canvas.colorbar(mesh, canvas.add_axes((0.25, 0.34 / height, 0.5, 0.11 / height)), orientation="horizontal")
    _ticks(bar.ax.xaxis, log=False, whole=False)
    bar.ax.locator_params(nbins=4)
    bar.ax.tick_params(labelsize=9)
    inks = np.where(np.asarray(scale(values)) > 0.7, "white", INK)
    texts = _labels(values) if cell >= 0.38 else []
    size = min(11, (68 if content.arrows is not None else 88) * cell / max(map(len, texts), default=1))
    numbered = bool(texts) and size >= 5.5
    for row, column, text, ink in zip(y, x, texts, inks, strict=True) if numbered else ():
        axes.text(column, row, text, ha="center", va="center_baseline", size=size, color=ink)
    if content.arrows is not None and cell >= 0.1:
        for action, (down, right) in grid.moves.items():
            taken, reach = content.arrows[shown, action], 0.36 if numbered else 0.2
            marker = (3, 0, round(math.degrees(math.atan2(-right, -down))))
            size = (72 * cell * (0.2 if numbered else 0.42)) ** 2
            axes.scatter(x[taken] + reach * right, y[taken] + reach * down, size, inks[taken], marker=marker, lw=0)


def _labels(values: np.ndarray) -> list[str]:
    """Three digits of the largest value, and no decimals where all are whole."""
    whole = np.allclose(values, values.round(), rtol=0, atol=1e-9)
    largest = np.abs(values).max(initial=0)
    if (not whole and largest < 0.01) or largest >= 1e5:
        return [figure(value, 1) for value in values]
    digits = 0 if whole else int(np.clip(2 - np.floor(np.log10(max(largest, 1))), 0, 2))
    return [f"{value:z.{digits}f}".replace("-", "−") if value else "0" for value in values]
