"""`check` and `calibrate`."""

from argparse import Namespace
from typing import Any

from starlord_like.cli import arguments
from starlord_like.cli.terminal import note, print_json, progress_bar
from starlord_like.errors import InputError, listing, located
from starlord_like.files import check_outputs
from starlord_like.fitting import calibration
from starlord_like.fitting.settings import choose_settings
from starlord_like.model.explaining import evaluate_at, explain
from starlord_like.model.model import Model
from starlord_like.posterior.summary import aligned
from starlord_like.stars.fit import mock_star_model


def check(options: Namespace) -> None:
    model = arguments.model_with_constants(options.model, options.set)
    with located(options.model):
        notes = choose_settings(model.sampling).notes
        target = model.compile()
        result: dict[str, Any] = explain(target) if not options.at else {"notes": list(target.notes)}
    if options.at:
        result |= evaluate_at(target, arguments.numbers(options.at, "--at NAME=VALUE,..."))
    for line in (*result.pop("notes"), *notes):
        note(line)
    if options.json:
        print_json(result)
    elif options.at:
        totals = {key: result[key] for key in ("log_like", "log_prior")}
        _print_sections(
            {"Totals": totals, "Log likelihood by term": result["log_like_terms"], "Outputs": result["outputs"]}
        )
    else:
        print(f"Parameters: {listing(result['parameters'], 100)}\n")
        lookups = {}
        for number, lookup in enumerate(result["lookups"], 1):
            point = "; ".join(map(" = ".join, lookup["inputs"].items()))
            lookups[f"{number}. {lookup['grid']}"] = f"{listing(lookup['outputs'], 50)} at {point}"
        _print_sections(
            {
                "Priors": result["priors"],
                "Constants": result["constants"],
                "Likelihood terms": result["terms"],
                "Lookups": lookups,
            }
        )
        print(f"\nOutputs: {listing(target.outputs, 100) or 'none'}")
        print(f"Share of the prior that is on the grids: {result['prior_on_grids']:.1%}")


def _print_sections(sections: dict[str, dict[str, Any]]) -> None:
    tables = {
        title: aligned(
            [["", name, f"{value:.10g}" if isinstance(value, float) else value] for name, value in entries.items()]
        )
        for title, entries in sections.items()
        if entries
    }
    print("\n\n".join("\n".join([title, *lines]) for title, lines in tables.items()))


def calibrate(options: Namespace) -> None:
    model = _model_to_calibrate(options)
    check_outputs([options.plot], model.files())
    if options.plot:
        from starlord_like.plots import rank_plot, style

        style.check_image_format(options.plot)
    with progress_bar("Fitting simulations") as progress:
        result = calibration.calibrate(model, options.runs, progress=progress, **arguments.sampling(options))
    coverages = {key: result.coverage(level) for key, level in calibration.LEVELS.items()}
    histograms = result.histograms()
    if options.json:
        quantities = {
            name: {f"coverage_{key}": shares[name] for key, shares in coverages.items()} | {"ranks": counts}
            for name, counts in histograms.items()
        }
        print_json(
            {
                "runs": result.runs,
                "seed": result.seed,
                "quantities": quantities,
                "flags": result.flags,
                "failures": result.failures(),
            }
        )
    else:
        rows = [
            [name, *(f"{shares[name]:.1%}" for shares in coverages.values()), " ".join(f"{n:3}" for n in counts)]
            for name, counts in histograms.items()
        ]
        allowed = ["allowed", *(f"± {result.tolerance(level):.1%}" for level in calibration.LEVELS.values()), ""]
        print(
            "\n".join(
                aligned(
                    [["quantity", "in 68%", "in 95%", "ranks of the truth, in tenths"], *rows, allowed], right={1, 2}
                )
            )
        )
        flags = listing(f"{code} {count}" for code, count in result.flags.items())
        print(f"\n{result.runs} runs, seed {result.seed}. Flags: {flags or 'none'}.")
        print(
            f"Off by more than 3 sigma: {listing(result.failures())}."
            if result.failures()
            else "Every interval covers as it should."
        )
    if options.plot:
        style.save_figure(rank_plot(result), options.plot)
        note(f"Wrote {options.plot}")


def _model_to_calibrate(options: Namespace) -> Model:
    files = [item for item in options.items if "=" not in item]
    if not files and not options.set:
        return mock_star_model(arguments.numbers(options.items, "NAME=ERROR"), **arguments.stellar(options))
    if len(options.items) != 1 or not files or arguments.stellar(options):
        raise InputError("give either one model file with its -s constants, or a star's NAME=ERROR pairs and options.")
    return arguments.model_with_constants(files[0], options.set)
