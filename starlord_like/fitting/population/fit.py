"""Fitting a population: narrow down on the posterior with rough sums, correct them with close ones, and sample."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.checks.interpolation import has_suspects
from starlord_like.errors import FitError, InputError
from starlord_like.fitting.interpolation import MOST_SHIFT
from starlord_like.fitting.population.close_look import CloseLook, close_look
from starlord_like.fitting.population.likelihood import (
    Combined,
    Correction,
    Crew,
    PopulationLikelihood,
    RowSums,
    selection_sums,
)
from starlord_like.fitting.population.objects import Objects
from starlord_like.fitting.population.proposals import Cloud, Proposals, trained
from starlord_like.fitting.population.results import object_table, row_verdict
from starlord_like.fitting.population.spreading import Spreader
from starlord_like.fitting.sampling import sample_target
from starlord_like.fitting.settings import Settings
from starlord_like.fitting.single import posterior_of
from starlord_like.model.binding import TargetCache
from starlord_like.model.bound import BoundTarget
from starlord_like.model.python_parts import PythonFunction
from starlord_like.model.smooth_resolver import SmoothResolver
from starlord_like.model.syntax import Reference
from starlord_like.model.table_resolver import TableResolver
from starlord_like.model.target import Term
from starlord_like.posterior.contents import SMOOTH
from starlord_like.posterior.posterior import Posterior
from starlord_like.posterior.provenance import grids_used
from starlord_like.posterior.records import Flag
from starlord_like.samplers.base import Progress
from starlord_like.scheduler import connected
from starlord_like.threads import one_blas_thread

MOST_ROUNDS, PILOT_ESS = 14, 200
FIRST_ROWS = 1000  # in the first round, whose cloud can narrow no further than so many lead to
# A round's cloud is so much wider than the last round's posterior, and at most so much narrower than its cloud.
CLOUD_WIDTH, MOST_NARROWING, WIDEST_CLOUD = 1.7, 7.0, 1.15
# The least draws for each row, and for all rows together. Each is raised as it proves too few.
ROUGH_DRAWS, CLOSE_DRAWS, RAISING = (16, 4000), (256, 40_000), 4
MOST_ROUGH, MOST_CLOSE = 1024, 32_768
# In the log likelihood's scatter over the posterior, which is also how many sigma it moves the result.
MOST_ERROR, MOST_CORRECTION, MOST_TOLERATED = 0.08, 1.2, 0.25


class _Solution(NamedTuple):
    likelihood: PopulationLikelihood
    proposals: Proposals
    probes: Array  # points of the posterior
    look: CloseLook
    belonging: Array  # each row's chance of it
    error: float  # of the integrals, in sigma
    evidence_error: float


def fit_population(target: BoundTarget, settings: Settings, progress: Progress) -> Posterior:
    from loky import cpu_count

    grids, workers, choice = grids_used(target), settings.workers or cpu_count(), target.model.interpolation
    with connected(settings.scheduler) as client, ThreadPoolExecutor(workers) as threads, one_blas_thread():
        resolver = SmoothResolver if choice == "smooth" else TableResolver
        fit = _Fit(target, resolver, Crew(threads, workers), client, settings, progress)
        solution, flags = fit.solved(), []
        if choice == "auto" and has_suspects(target):
            smooth = _Fit(target, SmoothResolver, Crew(threads, workers), client, settings, progress)
            if (shift := smooth.shift_from(fit, solution)) > MOST_SHIFT:
                fit, solution, flags = smooth, smooth.solved(), [_coarse_flag(shift)]
        shared = fit.with_term(solution.likelihood)
        sample, points = sample_target(shared, settings, progress)
        doubts = (
            [f"the rows' integrals are uncertain by {solution.error:.1f} sigma"]
            if solution.error > MOST_TOLERATED
            else []
        )
        sample = replace(
            sample,
            log_evidence_err=sample.log_evidence_err and math.hypot(sample.log_evidence_err, solution.evidence_error),
            diagnostics={**sample.diagnostics, "integration_error": solution.error}
            | ({SMOOTH: 1} if fit.is_smooth else {}),
            problems=(*sample.problems, *doubts),
        )
        posterior = posterior_of(shared, shared, sample, points, settings, grids)
    row_flags, findings = row_verdict(fit.objects, solution.look, solution.belonging)
    return replace(
        posterior,
        flags=[*posterior.flags, *row_flags, *flags],
        findings=[*findings, *posterior.findings],
        notes=[*posterior.notes, *fit.objects.notes],
        measurements={term.label: str(term.listed) for term in target.terms} | fit.words(),
        priors={prior.label: str(prior.listed) for prior in target.priors},
        terms=posterior.terms[:-1],
        tables=[object_table(fit.objects, solution.look, solution.belonging), *posterior.tables],
    )


class _Fit:
    def __init__(
        self,
        target: BoundTarget,
        resolver: type[TableResolver],
        crew: Crew,
        client: object,
        settings: Settings,
        progress: Progress,
    ) -> None:
        self.objects = objects = Objects(TargetCache().bind(target.model, resolver))
        self.is_smooth = resolver is SmoothResolver
        self._shared, self._spreader = objects.shared_target(), Spreader(objects, resolver, crew.threads, client)
        self._crew, self._progress = crew, progress
        self._seeds = ([settings.seed, number] for number in count())
        self._rough, self._close = (
            max(least, total // len(objects.rows)) for least, total in (ROUGH_DRAWS, CLOSE_DRAWS)
        )

    def with_term(self, likelihood: PopulationLikelihood) -> BoundTarget:
        shared, graph = self._shared, self._shared.graph
        described = PythonFunction(likelihood, tuple(shared.parameters))
        term = Term(
            Reference("", "rows"),
            described,
            graph.call(likelihood, *shared.leaves),
            is_single_peaked=True,
            guide=likelihood,
        )
        return replace(shared, terms=(*shared.terms, term))

    def words(self) -> dict[str, str]:
        """The terms on the rows, as they were written."""
        model = self.objects.target.model
        return {term.label: str(model.terms.get(term.key, term.listed)) for term in self.objects.terms}

    def solved(self) -> _Solution:
        objects, size = self.objects, len(self.objects.shared)
        cloud = Cloud(np.zeros(size), np.eye(size))
        proposals = self._trained(cloud)
        if len(lost := np.flatnonzero(proposals.log_evidence == -np.inf)):
            raise InputError(
                f"{objects.table.where(objects.rows[lost[0]])}: no values that the priors allow can describe this row"
                f"{f', or {len(lost) - 1:,} more' if lost[1:].size else ''}. Check that it is on the grid, or mask it."
            )
        combined = Combined(objects, proposals.log_evidence)
        for number in range(1, MOST_ROUNDS + 1):
            self._progress(number, 0)
            every = -(-len(objects.rows) // FIRST_ROWS) if number == 1 else 1
            rough = self._rough_likelihood(combined, proposals, every)
            probes = self._pilot(rough)
            cloud, is_covered = _narrowed(cloud, self._shared.to_scores(probes))
            if (is_covered and every == 1) or number == MOST_ROUNDS:
                solution, misfit, change = self._corrected(combined, rough, proposals, probes)
                is_good = misfit < MOST_ERROR * 1.5 and change < MOST_CORRECTION
                if is_good or self._rough >= self._most(MOST_ROUGH, ROUGH_DRAWS) or number == MOST_ROUNDS:
                    return solution._replace(error=max(solution.error, (change - MOST_CORRECTION) / 4))
                self._rough *= RAISING
            proposals = self._trained(cloud)
        raise FitError("the population's fit did not settle.")

    def shift_from(self, linear: _Fit, solution: _Solution) -> float:
        """How many sigma these lookups move the posterior of that fit."""
        seed, probes, likelihoods = next(self._seeds), solution.probes, []
        for objects in (linear.objects, self.objects):
            likelihoods.append(RowSums(objects, objects.log_like, solution.proposals, 4 * self._rough, seed)(probes))
        return float(np.std(np.nan_to_num(likelihoods[1] - likelihoods[0], posinf=0, neginf=0) @ solution.belonging))

    def _rough_likelihood(self, combined: Combined, proposals: Proposals, every: int) -> PopulationLikelihood:
        objects, some = self.objects, combined._replace(log_alone=combined.log_alone[::every])
        sums = RowSums(objects, objects.log_like, proposals, self._rough, next(self._seeds), every)
        return PopulationLikelihood(
            some, sums, selection_sums(objects, self._rough, next(self._seeds), every), self._crew
        )

    def _trained(self, cloud: Cloud) -> Proposals:
        seed = next(self._seeds)
        parts = self._spreader.map(trained, lambda number, _: (cloud, [*seed, number]))
        return Proposals(*map(np.concatenate, zip(*parts, strict=True)))

    def _close_look(self, proposals: Proposals, probes: Array) -> CloseLook:
        seed = next(self._seeds)
        parts = self._spreader.map(close_look, lambda n, rows: (proposals.taken(rows), probes, self._close, [*seed, n]))
        return CloseLook(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))

    def _pilot(self, likelihood: PopulationLikelihood) -> Array:
        """Enough points of its posterior to fit a quadratic to."""
        size, seed = len(self.objects.shared), int(np.random.default_rng(next(self._seeds)).integers(2**31))
        sample, points = sample_target(self.with_term(likelihood), Settings("builtin", seed, PILOT_ESS))
        return points[:, list(dict.fromkeys(sample.draws[0].tolist()))[: 60 + 2 * (size + 1) * (size + 2)]]

    def _corrected(
        self, combined: Combined, rough: PopulationLikelihood, proposals: Proposals, probes: Array
    ) -> tuple[_Solution, float, float]:
        """The solution, how well a quadratic gives its correction, and how large that is."""
        while True:
            look = self._close_look(proposals, probes)
            chances = (selection_sums(self.objects, self._close, next(self._seeds)) for _ in look.logs)
            selected = [chance(probes) if chance else np.zeros(1) for chance in chances]
            first, second = (combined(probes, *half)[0] for half in zip(look.logs, selected, strict=True))
            gap = np.nan_to_num(first - second, posinf=1, neginf=-1) / 2
            # Each row's error is its own, so their squares add. That is steadier than the square of their sum.
            error = max(float(np.sqrt(gap.var(axis=0).sum())), float(gap.sum(axis=1).std()) / 2)
            if error < MOST_ERROR or self._close >= self._most(MOST_CLOSE, CLOSE_DRAWS):
                break
            self._close *= RAISING
        logs, belonging = combined(
            probes, np.logaddexp(*look.logs) - math.log(2), np.logaddexp(*selected) - math.log(2)
        )
        # The log of a noisy sum is low by half its variance, which adds up over the rows.
        noise = np.nan_to_num(look.logs[0] - look.logs[1]) / 2 * belonging
        shortfall = 0.5 * float(np.minimum(np.square(noise), 1).mean(axis=0).sum())
        changes = np.maximum(logs.sum(axis=1) - rough(*probes), -1e6) + shortfall
        correction = Correction.of(self._shared.to_scores, probes, changes)
        misfit = float(np.std(changes - correction(probes)))
        evidence_error = math.hypot(np.linalg.norm(gap.mean(axis=0)), shortfall)
        solution = _Solution(
            rough.corrected(correction),
            proposals,
            probes,
            look,
            belonging.mean(axis=0),
            math.hypot(error, misfit),
            evidence_error,
        )
        return solution, misfit, float(changes.std())

    def _most(self, draws: int, first: tuple[int, int]) -> int:
        """For each row. Many rows get fewer, so that the time stays bounded."""
        return max(min(draws * 16, draws * 100 // len(self.objects.rows)), first[0] * RAISING**2)


def _narrowed(cloud: Cloud, scores: Array) -> tuple[Cloud, bool]:
    """The next cloud, and whether this one covered the posterior closely."""
    covariance, old = np.atleast_2d(np.cov(scores)), cloud.factor @ cloud.factor.T
    whitened = np.linalg.solve(cloud.factor, scores - cloud.mean[:, None])
    widths = np.abs(np.linalg.eigvalsh(np.atleast_2d(np.cov(whitened)))) ** 0.5
    is_covered = np.square(whitened).mean(axis=1).max() < 1.5 and widths.min() > 1 / MOST_NARROWING
    sizes, directions = np.linalg.eigh(CLOUD_WIDTH**2 * covariance + old / MOST_NARROWING**2)
    capped = (directions * np.minimum(sizes, WIDEST_CLOUD**2)) @ directions.T
    return Cloud(scores.mean(axis=1), np.linalg.cholesky(capped)), bool(is_covered)


def _coarse_flag(shift: float) -> Flag:
    return Flag(
        "coarse_grid",
        f"Straight lines between the grid's nodes would move the shared parameters by up to {shift:.1f} sigma, so the "
        "result follows curves through them. The curves' own error is not in it: use a finer grid to be sure.",
    )
