"""Fitting one row. A `Job` holds all that the rows share, and travels to each worker once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import batched

import numpy as np

from starlord_like.catalog.folder import PosteriorFolder
from starlord_like.catalog.plan import Row
from starlord_like.catalog.results import Result
from starlord_like.errors import FitError, StarlordLikeError
from starlord_like.fitting.fitter import Fitter
from starlord_like.fitting.settings import Settings
from starlord_like.posterior.posterior import Posterior
from starlord_like.stages import in_step

IN_STEP = 16  # rows


@dataclass(frozen=True)
class Job:
    fitter: Fitter
    settings: Settings
    folder: PosteriorFolder | None = None
    summarise: Callable[[Posterior], Result] = Result.of

    def fit_rows(self, rows: Sequence[Row]) -> list[Result]:
        return [result for some in batched(rows, IN_STEP, strict=False) for result in in_step(self._result, some)]

    def _result(self, row: Row) -> Result:
        if row.fault:
            return Result(row.name, "failed", row.fault)
        seed = int(np.random.SeedSequence([self.settings.seed, row.number]).generate_state(1)[0])
        settings = replace(self.settings, seed=seed, is_brief=self.folder is None)
        try:
            posterior = self.fitter.fit(row.values, settings, row.name)
        except MemoryError:
            raise
        except OSError as error:
            raise FitError(f"the machine failed ({error}). Mend that, and run the same command to carry on.") from error
        except Exception as error:  # whatever one row does, the others go on
            reason = str(error) if isinstance(error, StarlordLikeError) else f"{type(error).__name__}: {error}"
            return Result(row.name, "failed", reason)
        if row.flags:
            posterior = replace(posterior, flags=[*posterior.flags, *row.flags])
        # Outside the guard, since a full disk is no fault of the row either.
        if self.folder:
            self.folder.save(row, posterior)
        return self.summarise(posterior)
