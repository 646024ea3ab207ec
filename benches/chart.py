"""Draws the ingest times as horizontal bars."""

from collections.abc import Mapping
from pathlib import Path


def draw(seconds: Mapping[str, float], title: str, file: Path) -> None:
    # Imported late, so that only `--chart` needs it.
    from matplotlib.figure import Figure

    names = sorted(seconds, key=seconds.__getitem__, reverse=True)
    figure = Figure(figsize=(8, 0.8 + 0.45 * len(names)), layout="constrained")
    axes = figure.subplots()
    colours = ["#1f6feb" if name == "pagelake" else "#afb8c1" for name in names]
    bars = axes.barh(names, [seconds[name] for name in names], height=0.65, color=colours)
    axes.bar_label(bars, fmt="%.2f s", padding=5)
    axes.set_title(title, loc="left", fontsize=11)
    axes.margins(x=0.1)
    axes.set_xticks([])
    axes.tick_params(length=0, pad=8)
    axes.set_frame_on(False)
    figure.savefig(file, dpi=160)
