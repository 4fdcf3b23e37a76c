"""A posterior in numbers and in words."""

import html
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.posterior.contents import PosteriorContents
from starlord_like.posterior.rounding import Rounded, rounded

_WIDTH = 100
_MOST_MEASUREMENTS = 60
_SAMPLER_DETAILS = {
    "tau": "autocorrelation time {:.1f}",
    "walkers": "{:.0f} walkers",
    "steps": "{:.0f} steps",
    "burn_in": "burn-in {:.0f}",
    "thin": "thinned by {:.0f}",
    "acceptance": "acceptance {:.2f}",
}


class Estimate(NamedTuple):
    """A quantity's median with the errors (minus, plus), followed by the total error where there is one."""

    name: str
    numbers: Rounded
    unit: str


def estimates(posterior: PosteriorContents, names: Sequence[str] | None = None) -> list[Estimate]:
    found = []
    for name, values in posterior.summary(names).items():
        errors = [values["p50"] - values["p16"], values["p84"] - values["p50"]]
        errors += [values["err_total"]] if "err_total" in values and _has_totals(posterior) else []
        found.append(Estimate(name, rounded(values["p50"], *errors), posterior.units.get(name, "")))
    return found


def table_cells(posterior: PosteriorContents) -> list[list[str]]:
    """The summary table, header first."""
    cells = [["quantity", "median", "total error", "statistical" if _has_totals(posterior) else "68% interval", "unit"]]
    for name, numbers, unit in estimates(posterior):
        errors = [error + numbers.suffix for error in numbers.errors]
        interval = f"-{errors[0]} +{errors[1]}" if errors else _no_interval(posterior, name)
        cells.append([name, numbers.value + numbers.suffix, f"± {errors[2]}" if errors[2:] else "", interval, unit])
    return with_totals_if_any(posterior, cells)


def with_totals_if_any(posterior: PosteriorContents, cells: list[list[str]]) -> list[list[str]]:
    """The third column holds the total errors, which not every fit has."""
    return cells if _has_totals(posterior) else [[*row[:2], *row[3:]] for row in cells]


def _has_totals(posterior: PosteriorContents) -> bool:
    """Only star fits of the first release have errors that are not in their draws."""
    return any(posterior.systematics.values())


def _no_interval(posterior: PosteriorContents, name: str) -> str:
    if np.isnan(posterior[name]).all():
        return "undefined"
    if any(flag.code == "unconverged" for flag in posterior.flags):
        return "unknown"
    share = np.mean(posterior[name] == np.nanmedian(posterior[name]))
    return "fixed" if share > 0.995 else f"in {share:.0%} of draws"


def undefined_note(name: str, draws: Array) -> list[str]:
    share = 1 - np.count_nonzero(np.isfinite(draws)) / draws.size
    return [f"{name} is undefined in {share:.1%} of the draws, which its summary leaves out."] if share else []


def given_lines(posterior: PosteriorContents) -> list[str]:
    """The measurements as they were understood, and the priors."""
    measured = [f"{name} = {text}" for name, text in posterior.measurements.items()]
    if len(measured) > _MOST_MEASUREMENTS:
        measured[_MOST_MEASUREMENTS:] = [f"and {len(measured) - _MOST_MEASUREMENTS:,} more, which --json lists"]
    priors = [f"{name} ~ {text}" for name, text in posterior.priors.items() if name not in posterior.unlisted]
    given = {"Measured": measured, "Priors": priors}
    return [f"{title}: {'; '.join(items)}." for title, items in given.items() if items]


def run_line(posterior: PosteriorContents) -> str:
    parts = [f"{posterior.ess:,.0f} effective draws"] if posterior.ess is not None else []
    if posterior.log_evidence is not None:
        parts.append(f"log evidence {posterior.log_evidence:.2f} ± {max(posterior.log_evidence_err or 0, 0.01):.2f}")
    parts += [
        form.format(posterior.diagnostics[key])
        for key, form in _SAMPLER_DETAILS.items()
        if key in posterior.diagnostics
    ]
    seed = "" if posterior.seed is None else f", seed {posterior.seed}"
    return f"Sampler {posterior.sampler}{seed}" + (f": {', '.join(parts)}." if parts else ".")


def verdict(posterior: PosteriorContents) -> str:
    if posterior.flags:
        return f"Take care: {', '.join(flag.code for flag in posterior.flags)}."
    return "No problem found." if posterior.ess is not None else "Not checked: the fit was made elsewhere."


def search_line(posterior: PosteriorContents) -> str:
    """How sure the sampler is that it lost no peak. Empty if it cannot say."""
    found = posterior.diagnostics
    if found.get("proved"):
        return f"The whole grid was searched: bounds on its {found['blocks']:,.0f} blocks rule out any other peak."
    if "blocks" in found:
        return f"The whole grid was searched, in {found['blocks']:,.0f} blocks."
    if "least_basin" in found:
        share = np.format_float_positional(100 * found["least_basin"], 1, fractional=False, trim="-")
        return f"The search could have missed a peak whose basin holds under {share}% of the prior."
    return ""


def as_text(posterior: PosteriorContents) -> str:
    flags = [f"- {flag.code}: {flag.message}" for flag in posterior.flags]
    blocks = [
        [printable(posterior.name)] if posterior.name else [],
        aligned(table_cells(posterior), right={1}),
        _wrapped(posterior.findings),
        _wrapped([*given_lines(posterior), run_line(posterior)]),
        _wrapped([f"Verdict: {verdict(posterior)}", *filter(None, [*flags, search_line(posterior)])]),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def as_html(posterior: PosteriorContents) -> str:
    def row(cells: list[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    header, *body = table_cells(posterior)
    lines = [*posterior.findings, *given_lines(posterior), run_line(posterior), verdict(posterior)]
    lines += filter(None, [*(flag.message for flag in posterior.flags), search_line(posterior)])
    table = f"<caption>{html.escape(posterior.name)}</caption>{row(header, 'th')}{''.join(row(r, 'td') for r in body)}"
    return f"<table>{table}</table>{''.join(f'<p>{html.escape(line)}</p>' for line in lines)}"


def aligned(cells: Sequence[Sequence[str]], right: Iterable[int] = ()) -> list[str]:
    """Lines in which the cells stand in columns."""
    texts = [[printable(cell) for cell in row] for row in cells]
    forms = [
        f"{'>' if i in right else '<'}{max(map(len, column))}" for i, column in enumerate(zip(*texts, strict=True))
    ]
    return ["  ".join(map(format, row, forms, strict=True)).rstrip() for row in texts]


def printable(text: str) -> str:
    """Without control characters, which would steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _wrapped(paragraphs: Iterable[str]) -> list[str]:
    return [
        textwrap.fill(printable(text), _WIDTH, subsequent_indent="  ", break_on_hyphens=False) for text in paragraphs
    ]
