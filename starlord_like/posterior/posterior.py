"""The `Posterior`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from starlord_like.arrays import Array, Json
from starlord_like.errors import InputError, listing
from starlord_like.files import PathLike
from starlord_like.posterior import summary
from starlord_like.posterior.citations import bibtex
from starlord_like.posterior.contents import PosteriorContents
from starlord_like.posterior.deriving import check_ranges, derived_draws, recipe_of
from starlord_like.posterior.given import given_draws, read_given
from starlord_like.posterior.latex import latex_table
from starlord_like.posterior.netcdf import write_posterior
from starlord_like.posterior.opening import open_posterior
from starlord_like.posterior.rounding import with_errors

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Posterior(PosteriorContents):
    """The result of a fit. `posterior["name"]` gives a quantity's draws, and `print(posterior)` the summary.

    Nothing in it can be changed, though `derive` adds quantities.
    """

    @staticmethod
    def load(path: PathLike) -> Posterior:
        """Open one of our posterior files, or one of Starlord's."""
        return Posterior(**vars(open_posterior(path)))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a netCDF-4 file that ArviZ opens. Replacing anything but an earlier such file takes `overwrite`."""
        write_posterior(self, path, overwrite=overwrite)

    def derive(
        self,
        name: str,
        definition: str | ArrayLike | None = None,
        unit: str = "",
        *,
        given: Mapping[str, object] | None = None,
    ) -> Array:
        """Add a quantity and return its draws.

        Args:
            definition: One value per draw, or an expression in quantities and the model's g., v. and c. names.
                `planet_radius`, `planet_mass`, `planet_orbit` and `planet_teq` need none.
            given: Outside numbers for the expression, as `{"ratio": (0.11, 0.002)}`. They stay for later calls.
        """
        unlisted, findings = dict(self.unlisted), list(self.findings)
        for key, numbers in ((key, read_given(key, x)) for key, x in (given or {}).items()):
            draws = given_draws(key, numbers, unlisted["log_like"].shape, self.seed or 0)
            if key in self or not np.array_equal(unlisted.setdefault(key, draws), draws):
                raise InputError(f"the fit has its own {key}. Use that, or give yours another name.")
            findings += [line] if (line := f"Given: {key} = {with_errors(*numbers)}.") not in findings else []
        if definition is None:
            definition, own_unit = recipe_of(name, [*self, *unlisted])
            if unit not in ("", own_unit):
                raise InputError(f"{name} is in {own_unit}. For another unit, derive a multiple of it.")
            unit = own_unit
            check_ranges(definition, unlisted)
        values = derived_draws(replace(self, unlisted=unlisted), name, definition)
        self._set(
            draws={**self.draws, name: values},
            unlisted=unlisted,
            findings=[*findings, *summary.undefined_note(name, values)],
            units={**self.units, name: unit} if unit else self.units,
        )
        return self[name]

    def to_dict(self) -> dict[str, Json]:
        """Everything but the draws, as `--json` prints it."""
        keys: tuple[str, ...] = ("sampler", "seed", "ess", "log_evidence", "log_evidence_err", "units", "priors")
        keys += ("measurements", "findings", "notes")
        return {
            "name": self.name,
            "quantities": self.summary(),
            **{key: getattr(self, key) for key in keys},
            "verdict": summary.verdict(self),
            "search": summary.search_line(self),
            "flags": [{"code": flag.code, "message": flag.message} for flag in self.flags],
            **self.diagnostics,
            "terms": [asdict(term) for term in self.terms],
            **self.details,
        }

    def to_pandas(self, quantities: Sequence[str] | None = None) -> pd.DataFrame:
        """One row per draw."""
        import pandas as pd

        return pd.DataFrame({name: self[name] for name in quantities or self.draws})

    def rows(self, name: str | None = None) -> pd.DataFrame:
        """A table's rows against the fit: the first term's or that of this `name`, or each object of a population."""
        import pandas as pd

        return pd.DataFrame(dict(self.table(name).columns))

    def covariance(self, quantities: Sequence[str] | None = None) -> pd.DataFrame:
        """The covariance matrix of the draws."""
        return self.to_pandas(quantities).cov()

    def correlation(self, quantities: Sequence[str] | None = None) -> pd.DataFrame:
        """The correlation matrix of the draws."""
        return self.to_pandas(quantities).corr()

    def corner(self, quantities: Sequence[str] | None = None, **options: Any) -> Figure:
        """The corner plot. See `starlord_like.plots.corner_plot`."""
        from starlord_like.plots.corner import corner_plot

        return corner_plot(self, quantities, **options)

    def report(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write one self-contained HTML page with the verdict, table, pictures, data and citations."""
        from starlord_like.plots.report import write_report

        write_report(self, path, overwrite=overwrite)

    def latex(self) -> str:
        """The summary as a LaTeX table."""
        return latex_table(self)

    def bibtex(self) -> str:
        """References for the grids, priors and sampler of this fit."""
        return bibtex(self)

    def __str__(self) -> str:
        return summary.as_text(self)

    def __repr__(self) -> str:
        return f"<Posterior of {listing(self.draws)}. {summary.verdict(self)}>"

    def _repr_html_(self) -> str:
        return summary.as_html(self)
