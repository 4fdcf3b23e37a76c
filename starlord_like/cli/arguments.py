"""From the text of options to what the library takes."""

from argparse import Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from starlord_like.errors import InputError, require_known
from starlord_like.typed import plain_signs, read_notation

if TYPE_CHECKING:
    from starlord_like.model.model import Model

Keywords = dict[str, Any]  # only ever passed on as **options to a public function


def pairs(items: Iterable[str], form: str) -> dict[str, str]:
    """NAME=TEXT items. `form` shows how one is written."""
    found: dict[str, str] = {}
    for item in items:
        name, _, text = (part.strip() for part in item.partition("="))
        if not name or not text:
            raise InputError(f"expected {form}, with no spaces, not {item!r}.")
        if name in found:
            raise InputError(f"{name} is given twice. Keep one.")
        found[name] = text
    return found


def number(name: str, text: str) -> float:
    try:
        return float(plain_signs(text).removeprefix("±"))
    except ValueError:
        raise InputError(f"{name} must be a number with a decimal point, not {text!r}.") from None


def numbers(items: Iterable[str], form: str) -> dict[str, float]:
    """NAME=VALUE items, each of which may hold several, separated by commas. `A=1±2` is `A=1,A_err=2`."""
    parts = []
    for part in (part for item in items for part in item.split(",")):
        name, _, text = part.partition("=")
        typed = read_notation(text.strip())
        parts += (
            [f"{name}={typed.value}", f"{name}_err={typed.errors[0]}"] if typed and len(typed.errors) == 1 else [part]
        )
    return {name: number(name, text) for name, text in pairs(parts, form).items()}


def number_lists(items: Iterable[str], form: str) -> dict[str, list[float]]:
    """NAME=VALUE,VALUE,... items."""
    return {name: [number(name, part) for part in text.split(",")] for name, text in pairs(items, form).items()}


def names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


def given(options: Namespace, *keys: str) -> Keywords:
    return {key: value for key in keys if (value := getattr(options, key, None)) is not None}


def sampling(options: Namespace) -> Keywords:
    return given(options, "sampler", "seed", "ess", "walkers", "steps", "burn_in", "thin")


def columns(options: Namespace) -> Keywords:
    return {
        "columns": pairs(options.column, "--column OURS=THEIRS"),
        "default_errors": numbers(options.default_error, "--default-error NAME=ERROR"),
        "ignore": options.ignore,
        "units": pairs(options.unit, "--unit NAME=UNIT"),
    }


def stellar(options: Namespace) -> Keywords:
    priors = {"priors": pairs(options.prior, "--prior NAME=DISTRIBUTION,ARGUMENT,...")} if options.prior else {}
    keys = "grid", "stars", "error_floor", "fit_scatter", "keep_all", "raw_models", "interpolation"
    return given(options, *keys) | priors


def models_with_constants(paths: Iterable[str], settings: Iterable[str]) -> list[Model]:
    """The model files, with what -s sets. A constant that no model uses is most likely mistyped."""
    from starlord_like.model.inspecting import constant_names
    from starlord_like.model.model import Model

    models = {model: constant_names(model) for model in map(Model.from_toml, paths)}
    for text, value in numbers(settings, "-s NAME=VALUE").items():
        name = text.removeprefix("c.").replace("--", "__")
        require_known("constant", [name], [known for names in models.values() for known in names])
        for model in (model for model, names in models.items() if name in names):
            model.constant(name, value)
    return list(models)
