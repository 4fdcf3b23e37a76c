"""The `Fitter`: the one pipeline from an object's measurements to its posterior."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Self

from starlord_like.arrays import Array, Json, short_digest
from starlord_like.errors import FitError, InputError, StarlordLikeError, listing
from starlord_like.fitting import outliers
from starlord_like.fitting.averaging import averaged
from starlord_like.fitting.settings import Settings
from starlord_like.fitting.single import fit_target
from starlord_like.graph.nodes import Data, ancestry
from starlord_like.model.binding import TargetCache
from starlord_like.model.bound import BoundTarget
from starlord_like.model.declarations import Declarations
from starlord_like.model.file_tables import SamplingTable
from starlord_like.model.inspecting import python_parts
from starlord_like.model.lists import FromPython, Named
from starlord_like.model.population import masked_rows
from starlord_like.model.python_parts import PythonFunction
from starlord_like.model.target import Term
from starlord_like.posterior.comparing import check_same_data, matching
from starlord_like.posterior.posterior import Posterior
from starlord_like.posterior.provenance import fingerprint
from starlord_like.posterior.records import Datum, Flag, Identity, Measurements, TermFit
from starlord_like.samplers.base import Progress, no_progress

Targets = Mapping[str, BoundTarget]  # one for each model that might describe the object, by name


class Fitter(ABC):
    """A kind of fit says which models describe an object. This compiles each once, binds the object's data,
    samples, averages the models by their evidence, and sets outliers aside.
    """

    kind: ClassVar[str]
    compiled: TargetCache
    sampling = SamplingTable()  # the settings that hold unless the caller gives others
    headline: Sequence[str] = ()  # the quantities to quote for each model of an average; by default the first

    @abstractmethod
    def models(self, measurements: Measurements) -> Mapping[str, Declarations]:
        """The models that might describe this object, with its numbers in them."""

    @abstractmethod
    def definition(self, targets: Targets) -> Mapping[str, Json]:
        """What `restore` needs."""

    @classmethod
    @abstractmethod
    def restore(cls, posterior: Posterior) -> Self:
        """The fitter that made this posterior."""

    @abstractmethod
    def files(self) -> list[Path | None]:
        """Those that it reads, which no output may land on."""

    def suspects(self, target: BoundTarget) -> Mapping[str, outliers.Tails] | None:
        """The terms that may be set aside, by label. None if outliers are not looked for."""
        return None

    def explain_outliers(self, terms: Sequence[TermFit]) -> str:
        """The message of the flag `set_aside`."""
        return outliers.explanation(terms)

    def describe(self, posterior: Posterior, target: BoundTarget) -> Posterior:
        """One model's posterior, with what this kind of fit adds to it."""
        return posterior

    def is_shared(self, quantity: str) -> bool:
        """Whether it means the same in every model, so that it can be averaged."""
        return True

    def conclude(self, posterior: Posterior, settings: Settings) -> Posterior:
        """The final posterior, with what this kind of fit adds to it."""
        return posterior

    def data(self, target: BoundTarget) -> list[Datum]:
        """What the terms take from the measurements."""
        data = []
        for term in target.terms:
            if target.population and (columns := _columns_of(term, target)):
                data.append(Datum(term.label, term.subject, f"{len(columns[0]):,} objects ({short_digest(columns)})"))
                continue
            words = None if isinstance(term.listed, PythonFunction | FromPython) else str(term.listed)
            words = f"{len(term.rows.kept):,} rows ({term.rows.digest})" if term.rows else words
            data.append(Datum(term.label, term.subject, words if term.measured is None else term.measured))
        return data

    def targets(self, measurements: Measurements) -> Targets:
        """The models, checked and bound to these data."""
        return self._bind(self.models(measurements))

    def identity(self, measurements: Measurements, targets: Targets) -> Identity:
        """All that the posterior depends on, besides the grids' contents and the sampler's settings."""
        prints = [fingerprint(target) for target in targets.values() if python_parts(target.model)]
        data = self.data(next(iter(targets.values())))
        return Identity(self.kind, self.definition(targets), not prints, " ".join(prints), dict(measurements), data)

    def fit(
        self, measurements: Measurements, settings: Settings, name: str = "", progress: Progress = no_progress
    ) -> Posterior:
        """The posterior of one object."""
        targets = self.targets(measurements)
        posterior, identity = self.fit_targets(targets, settings, progress), self.identity(measurements, targets)
        if posterior.set_aside:
            gone = [term.label for term in posterior.set_aside]
            data = self.data(_leading(posterior, targets))
            identity = replace(identity, data=[datum for datum in data if datum.label not in gone])
        return self.conclude(replace(posterior, name=str(name), identity=identity), settings)

    def fit_targets(self, targets: Targets, settings: Settings, progress: Progress = no_progress) -> Posterior:
        """The fit of all the data if that is good. Else the fit without the fewest suspects that makes it good."""
        whole = self._fit_each(targets, settings, progress)
        leading = _leading(whole, targets)
        if (suspects := self.suspects(leading)) is None:
            return whole
        if outliers.is_worth_searching(whole, suspects):
            search = Settings("builtin", settings.seed, outliers.SEARCH_ESS, is_brief=True)
            with suppress(FitError):
                robust = fit_target(self.compiled.bind(outliers.heavy_tailed(leading, whole, suspects)), search)
                for terms in outliers.candidate_sets(whole, robust, suspects):
                    labels = tuple(term.label for term in terms)
                    fit = self._fit_each(self._without(labels, leading, targets), settings, progress)
                    if not outliers.fits_poorly(fit):
                        flag = Flag("set_aside", self.explain_outliers(terms), labels)
                        return replace(fit, measurements=whole.measurements, set_aside=terms, flags=[*fit.flags, flag])
        return replace(whole, set_aside=[])

    def _bind(self, models: Mapping[str, Declarations]) -> Targets:
        return {name: self.compiled.bind(model) for name, model in models.items()}

    def _without(self, labels: Sequence[str], leading: BoundTarget, targets: Targets) -> Targets:
        """Each model may have its own labels for the data that the `leading` one calls so."""
        gone = [datum for datum in self.data(leading) if datum.label in labels]
        own = {name: matching(gone, self.data(target)).values() for name, target in targets.items()}
        return self._bind({name: outliers.without(target, own[name]) for name, target in targets.items()})

    def _fit_each(self, targets: Targets, settings: Settings, progress: Progress) -> Posterior:
        if len(targets) == 1:
            (target,) = targets.values()
            return self.describe(_fitted(target, settings, progress), target)
        if settings.sampler == "emcee":
            raise InputError("models are averaged by their evidence, which emcee does not give. Use builtin.")
        check_same_data({name: self.data(target) for name, target in targets.items()})
        names = [[*target.parameters, *target.outputs] for target in targets.values()]
        hidden = {name for target in targets.values() for name in target.model.nuisances}
        shared = {name for name in set(names[0]).intersection(*names) if self.is_shared(name)}
        if shared <= hidden:
            raise InputError(f"{listing(targets)} have no quantity in common to average. Give each the same outputs.")
        fits, failures = {}, {}
        for name, target in targets.items():
            try:
                fits[name] = self.describe(_fitted(target, settings, progress), target)
            except StarlordLikeError as error:  # one model may have nothing that the priors allow, where another has
                failures[name] = error
        if not fits:
            raise next(iter(failures.values()))
        return averaged(fits, failures, shared, self.headline, settings.seed)


def _columns_of(term: Term, target: BoundTarget) -> list[Array]:
    """Those of a population from which a term takes its measured values."""
    assert target.population
    (table, columns, _), listed = target.population, target.model.terms.get(term.key)
    place = listed.family.measured if isinstance(listed, Named) else None
    node = target.arguments.get(listed.arguments[place]) if isinstance(listed, Named) and place is not None else None
    names = [x.operation.name for x in ancestry([node or term.log_like]) if isinstance(x.operation, Data)]
    is_kept = ~masked_rows(target.model, table)
    return [table.columns[columns[name]][is_kept] for name in names if name in columns]


def _fitted(target: BoundTarget, settings: Settings, progress: Progress) -> Posterior:
    if target.population:
        from starlord_like.fitting.population.fit import fit_population  # which a star need not wait for

        return fit_population(target, settings, progress)
    if settings.workers or settings.scheduler is not None:
        raise InputError("workers and a scheduler share out the rows of a population, and this model has no per_row.")
    return fit_target(target, settings, progress)


def _leading(posterior: Posterior, targets: Targets) -> BoundTarget:
    weights = {name: fit.weight for name, fit in posterior.alternatives.items()}
    return targets[max(targets, key=lambda name: weights.get(name, 0))]
