"""Fit the real validation stars, and write the tables and plots of docs/validation.md."""

import re

import numpy as np
from common import ROOT, data_table
from matplotlib import pyplot as plt

import starlord_like as sl
from starlord_like.plots.style import BLUE, GREY, ORANGE, PAGE, save_figure, styled

PAGE_FILE = ROOT / "docs" / "validation.md"
SEISMOLOGY = ["numax", "dnu"]
SUN = {"teff": (5772, 10), "lum": (1, 0.005), "feh": (0, 0.02)}
DR2_ZERO_POINT = -0.053  # mas, in the Kepler field (Zinn et al. 2019)


def fitted(table, **options):
    return sl.fit_catalog(table, seed=1, **options)


def differences(table, results, quantity):
    return 100 * (results[f"{quantity}_p50"] / table[f"ref_{quantity}"] - 1)


def statistics(title, table, results, quantity):
    difference = differences(table, results, quantity).dropna()
    miss, reference = (results[f"{quantity}_p50"] - table[f"ref_{quantity}"]).abs(), table[f"ref_{quantity}_err"]
    statistical = (results[f"{quantity}_p84"] - results[f"{quantity}_p16"]) / 2
    covered = [
        (miss < np.hypot(error, reference))[difference.index].mean()
        for error in (statistical, results[f"{quantity}_err_total"])
    ]
    scatter = np.diff(np.percentile(difference, [16, 84]))[0] / 2
    numbers = [
        f"{difference.median():+.1f}%",
        f"{difference.abs().median():.1f}%",
        f"{scatter:.1f}%",
        *(f"{c:.0%}" for c in covered),
    ]
    return [title, quantity, len(difference), *numbers]


def markdown(header, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


@styled
def comparison_plot(panels):
    figure, axes = plt.subplots(
        -(-len(panels) // 3), 3, figsize=(PAGE, 1.9 * -(-len(panels) // 3)), layout="constrained"
    )
    for panel, (title, table, results, quantity) in zip(axes.flat, panels, strict=False):
        difference, reference = differences(table, results, quantity), table[f"ref_{quantity}"]
        is_poor = results["flags"].str.contains("poor_fit")
        total = 100 * (results[f"{quantity}_err_total"] / results[f"{quantity}_p50"]).median()
        panel.axhspan(-total, total, color=GREY, alpha=0.2, linewidth=0)
        for rows, marker, colour in ((~is_poor, ".", BLUE), (is_poor, "x", ORANGE)):
            panel.plot(
                reference[rows], difference[rows], marker, color=colour, markersize=3 if len(table) < 600 else 1.2
            )
        panel.set(title=title, xlabel=f"reference {quantity}", ylabel="difference [%]", ylim=(-5 * total, 5 * total))
        panel.set_xscale("log" if reference.max() > 30 * reference.min() else "linear")
    for panel in axes.flat[len(panels) :]:
        panel.set_visible(False)
    return figure


def main():
    bright, dwarfs = data_table("interferometric"), data_table("kepler_seismic_dwarfs")
    giants, binaries = data_table("apokasc2_giants"), data_table("debcat_components")
    runs = {
        "Interferometric": (bright, fitted(bright, ignore=["feh"]), "teff radius"),
        "Dwarfs, photometry": (dwarfs, fitted(dwarfs, ignore=["teff", "feh", *SEISMOLOGY]), "radius mass age"),
        "Dwarfs, + spectroscopy": (dwarfs, fitted(dwarfs, ignore=SEISMOLOGY), "radius mass age"),
        "Dwarfs, + seismology": (dwarfs, fitted(dwarfs), "radius mass age"),
        "Giants, no seismology": (giants, fitted(giants, ignore=SEISMOLOGY), "radius mass"),
        "Giants, + seismology": (giants, fitted(giants), "radius mass age"),
        "Eclipsing binaries": (binaries, fitted(binaries, columns={"radius": "ref_radius"}), "mass"),
    }
    panels = [
        (title, table, results, name) for title, (table, results, names) in runs.items() for name in names.split()
    ]
    header = [
        "sample",
        "quantity",
        "stars",
        "bias",
        "median difference",
        "scatter",
        "statistical covers",
        "total covers",
    ]
    tables = {"agreement": markdown(header, [statistics(*panel) for panel in panels])}
    save_figure(
        comparison_plot([panel for panel in panels if panel[3] != "age"]),
        PAGE_FILE.parent / "images" / "validation.png",
    )

    flags = ("set_aside", "poor_fit", "grid_edge", "multimodal", "unconverged")
    counts = [
        [title, (r["status"] == "failed").sum(), *(r["flags"].str.contains(f).sum() for f in flags)]
        for title, (_, r, _) in runs.items()
    ]
    tables["flags"] = markdown(["sample", "failed", *flags], counts)
    is_clump = runs["Giants, + seismology"][1]["p_core_helium_burning"] > 0.5
    states = [
        [state, (rows := giants["evol_state"] == state).sum(), f"{(is_clump[rows] == (state == 'RC')).mean():.1%}"]
        for state in ("RC", "RGB")
    ]
    tables["states"] = markdown(["APOKASC-2 state", "stars", "classed the same"], states)

    suns = {"teff, lum, feh": SUN, "and numax, dnu": SUN | {"numax": (3090, 30), "dnu": (135.1, 0.1)}}
    summaries = {title: sl.fit_star(sun, seed=1).summary() for title, sun in suns.items()}
    rows = [
        [title, *(f"{s[name]['p50']:.3f} ± {s[name]['err_total']:.3f}" for name in ("mass", "radius", "age"))]
        for title, s in summaries.items()
    ]
    tables["sun"] = markdown(["given", "mass (1)", "radius (1)", "age (4.57 Gyr)"], rows)
    tables["causes"] = markdown(
        ["test", "quantity", "stars", "bias"], [row[:4] for row in causes(bright, dwarfs, giants, runs)]
    )

    page = PAGE_FILE.read_text()
    for name, table in tables.items():
        page = re.sub(rf"(<!-- {name} -->\n).*?(<!-- end -->)", rf"\1\n{table}\n\n\2", page, count=1, flags=re.DOTALL)
    PAGE_FILE.write_text(page)


def causes(bright, dwarfs, giants, runs):
    """Changes of one thing at a time, to find where each bias comes from."""
    lum = bright.assign(ref_lum=bright["ref_radius"] ** 2 * (bright["ref_teff"] / 5772) ** 4, ref_lum_err=0)
    yield statistics("Interferometric, as above", lum, runs["Interferometric"][1], "lum")
    infrared = [name for name in bright if re.fullmatch("(TWOMASS|WISE)_[A-Za-z0-9]+", name)]
    yield statistics(
        "Interferometric, infrared 0.025 mag brighter",
        bright,
        fitted(bright.assign(**{b: bright[b] - 0.025 for b in infrared}), ignore=["feh"]),
        "radius",
    )
    results = runs["Dwarfs, photometry"][1]
    for source, rows in dwarfs.groupby("parallax_source"):
        yield statistics(f"Dwarfs, photometry, {source} parallaxes", rows, results.loc[rows.index], "radius")
    dr2 = dwarfs[dwarfs["parallax_source"] == "GaiaDR2"].reset_index(drop=True)
    corrected = fitted(dr2.assign(parallax_zero_point=DR2_ZERO_POINT), ignore=["teff", "feh", *SEISMOLOGY])
    yield statistics("Dwarfs, photometry, GaiaDR2 with its zero point", dr2, corrected, "radius")
    dr2 = giants[giants["parallax_source"] == "GaiaDR2"].reset_index(drop=True)
    corrected = fitted(dr2.assign(parallax_zero_point=DR2_ZERO_POINT), ignore=SEISMOLOGY)
    for quantity in ("radius", "mass"):
        yield statistics("Giants, no seismology, GaiaDR2 with its zero point", dr2, corrected, quantity)
    seismic = dwarfs.assign(
        parallax=np.nan, **{name: np.nan for name in dwarfs if name.startswith(("TWOMASS", "Tycho", "Gaia"))}
    )
    yield statistics("Dwarfs, spectroscopy and seismology alone", dwarfs, alone := fitted(seismic), "radius")
    yield statistics("Dwarfs, spectroscopy and seismology alone", dwarfs, alone, "mass")


if __name__ == "__main__":
    main()
