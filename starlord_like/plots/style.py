"""What all figures share: size, colours, labels and saving."""

import gzip
import io
import warnings
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib import pyplot as plt
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from starlord_like.errors import InputError, listing
from starlord_like.files import PathLike
from starlord_like.outputs import atomic_write, check_outputs
from starlord_like.posterior.contents import PosteriorContents
from starlord_like.posterior.summary import printable
from starlord_like.posterior.symbols import UNITS, symbol_of
from starlord_like.seals import Kind

FIGURE = Kind("figure")
_SEAL_KEYS = {"png": "Software", "pdf": "Creator", "svg": "Creator", "eps": "Creator", "ps": "Creator"}

COLUMN, PAGE = 3.4, 7.1  # a journal's widths, in inches
# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
BLUE, ORANGE, GREEN, PINK, YELLOW = COLOURS[:5]
GREY = "#777777"
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.0,
    "savefig.dpi": 200,
    "text.usetex": False,  # a star's name must never reach TeX
}


def styled[**Arguments](plot: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    @wraps(plot)
    def in_style(*arguments: Arguments.args, **options: Arguments.kwargs) -> Figure:
        with mpl.rc_context(_STYLE):
            return plot(*arguments, **options)

    return in_style


def plain(text: str) -> str:
    """Users' text, which matplotlib must not take for mathematics."""
    return printable(text).replace("$", r"\$")


def symbol(posterior: PosteriorContents, name: str) -> str:
    return symbol_of(name, posterior.units.get(name, "")) or plain(name)


def axis_label(label: str, unit: str) -> str:
    return f"{label} [{UNITS.get(unit) or plain(unit)}]" if unit else label


def check_figure(path: PathLike, inputs: Iterable[PathLike | None] = (), *, overwrite: bool) -> None:
    formats = sorted(FigureCanvasBase.get_supported_filetypes().keys() - {"pgf", "raw", "rgba"})
    if Path(path).suffix.lower()[1:] not in formats:
        raise InputError(f"cannot tell the format of {path}. End its name in one of {listing(formats, 20)}.")
    check_outputs([(path, FIGURE)], inputs, overwrite=overwrite)


def save_figure(figure: Figure, path: PathLike, *, overwrite: bool = False) -> None:
    check_figure(path, overwrite=overwrite)
    form = Path(path).suffix.lower()[1:]
    if form in _SEAL_KEYS:
        content = rendered(figure, format=form, metadata={_SEAL_KEYS[form]: FIGURE.blank})
    elif form == "svgz":  # sealed in the name of a further, empty member
        gzip.GzipFile(FIGURE.blank, "wb", fileobj=(member := io.BytesIO())).close()
        content = rendered(figure, format=form) + member.getvalue()
    else:  # these formats state their own length, and readers stop there
        content = rendered(figure, format=form) + FIGURE.blank.encode()
    with atomic_write(path, FIGURE, overwrite=overwrite) as temporary:
        temporary.write_bytes(content)


def rendered(figure: Figure, **options: Any) -> bytes:
    """The content of the figure's file. The figure is closed."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a letter that the font lacks shows as a box
        figure.savefig(content := io.BytesIO(), **options)
    plt.close(figure)
    return content.getvalue()
