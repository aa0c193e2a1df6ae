"""The forecast as a picture. This needs matplotlib."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from graphlab.formats.atomic import write_atomically

Array = np.ndarray[Any, Any]

_GREY, _BLUE, _VERMILION = "#555555", "#0072B2", "#D55E00"
_YEARS_BEFORE = 3


def draw_forecast(
    path: Path, years: Array, ppm: Array, seen: Array, mean: Array, deviation: Array
) -> None:
    """Save the whole series beside a close view of the months that the fit has not `seen`."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4.2), layout="constrained")
    whole, close = figure.subplots(1, 2)
    future, band = years[~seen], (mean - 1.96 * deviation, mean + 1.96 * deviation)
    recent = years > future[0] - _YEARS_BEFORE
    for axes, shown, size in ((whole, seen, 2), (close, seen & recent, 5)):
        axes.plot(years[shown], ppm[shown], ".", color=_GREY, markersize=size, label="fitted")
        axes.plot(future, mean, color=_BLUE, linewidth=size / 3, label="forecast")
        axes.fill_between(future, *band, color=_BLUE, alpha=0.2, linewidth=0, label="95% interval")
        axes.plot(future, ppm[~seen], ".", color=_VERMILION, markersize=size, label="unseen")
        axes.set(xlabel="year", ylabel="CO$_2$ (ppm)")
        axes.spines[["top", "right"]].set_visible(False)
    close.legend(frameon=False, loc="upper left")
    figure.suptitle("A Gaussian process forecasts CO$_2$ at Mauna Loa")
    figure.supxlabel("Data: Keeling and Whorf, Scripps, via CDIAC", x=0.99, ha="right", size=8)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150)
    write_atomically(path, image.getvalue())
