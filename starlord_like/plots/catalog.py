"""A catalogue's results at a glance."""

from typing import TYPE_CHECKING

from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from starlord_like.catalog.results import tally
from starlord_like.plots.star import label_hr_axes
from starlord_like.plots.style import BLUE, COLUMN, GREY, ORANGE, PAGE, plain, styled

if TYPE_CHECKING:
    import pandas as pd


@styled
def catalog_plot(results: pd.DataFrame) -> Figure:
    """The count of each status and flag, and for stars the HR diagram."""
    end = next((end for end in ("_p50", "_1_p50") if f"teff{end}" in results and f"lum{end}" in results), None)
    figure, axes = plt.subplots(
        1, 2 if end else 1, squeeze=False, figsize=(PAGE if end else COLUMN, 3.2), layout="constrained"
    )
    if end:
        teff, lum = results[f"teff{end}"], results[f"lum{end}"]
        for status, marker, colour in (("ok", ".", BLUE), ("flagged", "+", ORANGE)):
            rows = results["status"] == status
            size = 4 if len(results) < 500 else 2
            axes[0, 0].plot(
                teff[rows],
                lum[rows],
                marker,
                color=colour,
                markersize=size,
                markeredgewidth=0.5,
                label=status,
                rasterized=True,
            )
        label_hr_axes(axes[0, 0], (0.9 * teff.min(), 1.1 * teff.max()), (0.5 * lum.min(), 2 * lum.max()))
        axes[0, 0].legend(markerscale=2, loc="lower left")
    statuses, flags = tally(results["status"].tolist(), results["flags"].tolist())
    counts = statuses | flags
    bars = axes[0, -1].barh(
        list(map(plain, counts)), list(counts.values()), color=[BLUE, ORANGE, "black", *[GREY] * len(flags)]
    )
    axes[0, -1].bar_label(bars, padding=2)
    axes[0, -1].set(xlabel="rows", xlim=(0, 1.15 * max(counts.values())))
    axes[0, -1].invert_yaxis()
    return figure
