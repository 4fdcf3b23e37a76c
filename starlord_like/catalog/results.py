"""One row of a catalogue's results."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import pyarrow as pa

from starlord_like.catalog.plan import Plan
from starlord_like.posterior.contents import intervals
from starlord_like.posterior.posterior import Posterior
from starlord_like.posterior.records import TermFit

STATUSES = ("ok", "flagged", "failed")
# The endings of a quantity's columns. Each group stands together in the results.
_ENDINGS = (("p16", "p50", "p84"), ("err_total",))


@dataclass(frozen=True)
class Result:
    name: str
    status: str
    flags: str  # or why the row failed
    numbers: dict[str, float | None] = field(default_factory=dict)  # by column
    units: dict[str, str] = field(default_factory=dict)  # by quantity
    worst_term: str = ""

    @staticmethod
    def of(posterior: Posterior) -> Result:
        codes = (f"{flag.code}({' '.join(flag.about)})" if flag.about else flag.code for flag in posterior.flags)
        numbers = {"ess": posterior.ess, "log_evidence": posterior.log_evidence}
        summary = intervals(posterior)
        for keys in _ENDINGS:
            numbers |= {f"{name}_{key}": found[key] for name, found in summary.items() for key in keys if key in found}
        numbers |= {f"p_{state}": share for state, share in (posterior.state or {}).items()}
        numbers |= {f"weight_{name}": fit.weight for name, fit in posterior.alternatives.items()}
        misses = [(abs(term.residual), term) for term in posterior.terms if term.residual is not None]
        worst = max(misses, key=lambda pair: pair[0])[1] if misses else TermFit("", "")
        numbers |= {"p_value": posterior.p_value, "worst_sigma": worst.residual}
        for peak in (posterior.peaks or ())[1:2]:
            numbers |= {"peak2_weight": peak.weight, **{f"{name}_peak2": x for name, x in peak.location.items()}}
        status, flags = "flagged" if posterior.flags else "ok", ";".join(dict.fromkeys(codes))
        return Result(
            posterior.name, status, flags, numbers | dict(posterior.figures), dict(posterior.units), worst.label
        )


def column_units(units: dict[str, str]) -> dict[str, str]:
    """From those of the quantities."""
    return {f"{name}_{end}": unit for name, unit in units.items() for end in (*chain(*_ENDINGS), "peak2")}


def first_failure(results: pa.Table) -> str:
    """For results in which every row failed."""
    return f"The first, {results['name'][0]}: {results['flags'][0]}"


def tally(statuses: Sequence[str], flags: Sequence[str]) -> tuple[dict[str, int], dict[str, int]]:
    """How many rows have each status, and each flag."""
    fitted = (text for status, text in zip(statuses, flags, strict=True) if status == "flagged")
    codes = Counter(re.sub(r"\(.*", "", code) for text in fitted for code in text.split(";"))
    return {status: list(statuses).count(status) for status in STATUSES}, dict(codes.most_common())


def with_carried(results: pa.Table, units: dict[str, str], plan: Plan) -> tuple[pa.Table, dict[str, str]]:
    """The results, followed by the input's columns that the fits did not use. A title that is taken gets `input_`."""
    carried, own_units = plan.carried()
    units = dict(units)
    for title, column, unit in zip(carried.column_names, carried.columns, own_units, strict=True):
        name = (
            re.sub(r"[^\w.+-]+", "_", title, flags=re.ASCII).lstrip("_.+-") or "column"
        )  # which every format can hold
        while name.lower() in map(str.lower, results.column_names):
            name = f"input_{name}"
        results, units[name] = results.append_column(name, column), unit
    return results, units


def with_carried_rows(posterior: Posterior, plan: Plan) -> Posterior:
    """The same for a fit whose first table has a row for each of the input's."""
    first, *others = posterior.tables
    table, units = with_carried(pa.table(dict(first.columns)), dict(first.units), plan)
    added = {
        name: (column.fill_null("") if pa.types.is_string(column.type) else column).to_numpy()
        for name, column in zip(table.column_names, table.columns, strict=True)
        if name not in first.columns
    }
    return replace(posterior, tables=[replace(first, columns={**first.columns, **added}, units=units), *others])
