"""Whether peaks are lost, on random problems with exact answers.

Usage: python benchmarks/peaks.py [PROBLEMS_OF_EACH_KIND [KIND ...]]
"""

import sys

import numpy as np
from common import timed
from peak_problems import KINDS

import starlord_like as sl

FIRST_SEED = 1000  # the sampler was developed on lower ones
WRONG = 0.05
SCATTER_PROBLEMS, SCATTER_SEEDS = 3, 200  # with fewer seeds, the scatter itself is too uncertain


def outcome(problem, seed):
    seconds, fit = timed(sl.fit, problem.model, seed=seed, interpolation="linear")
    miss = (fit.log_evidence - problem.log_evidence) / np.hypot(fit.log_evidence_err, problem.evidence_error)
    return problem.error(fit), any(flag.code == "unconverged" for flag in fit.flags), abs(miss) < 3, seconds


def honesty(problem):
    """The ESS that the scatter of means between seeds shows, for the worst parameter, over the reported one."""
    fits = [sl.fit(problem.model, seed=seed, interpolation="linear") for seed in range(SCATTER_SEEDS)]
    seen = [fits[0][name].var() / np.var([fit[name].mean() for fit in fits], ddof=1) for name in fits[0].parameters]
    return min(seen) * np.mean([1 / fit.ess for fit in fits])


def main(count=200, *kinds):
    for kind in kinds or KINDS:
        seeds = range(FIRST_SEED, FIRST_SEED + int(count))
        errors, flagged, evident, seconds = np.transpose([outcome(KINDS[kind](seed), seed) for seed in seeds])
        print(
            f"{kind}: of {len(seeds)}, {np.sum((errors > WRONG) & (flagged == 0))} wrong and unflagged, "
            f"{flagged.sum():.0f} flagged, worst {errors.max():.3f}; evidence within 3 errors {evident.mean():.1%}; "
            f"median {np.median(seconds):.2f} s",
            flush=True,
        )
    for kind in [] if kinds else ["3 inputs", "2 inputs", "holes", "sinusoid"]:
        ratios = [honesty(KINDS[kind](FIRST_SEED + i)) for i in range(SCATTER_PROBLEMS)]
        print(f"{kind}: ESS seen / reported {min(ratios):.2f} to {max(ratios):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
