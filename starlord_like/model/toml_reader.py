"""Model files: Starlord's TOML, with our extensions and without raw code."""

import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from starlord_like.errors import InputError, located, unknown
from starlord_like.files import PathLike, existing_file, read_text
from starlord_like.grid.finding import BUNDLED_PREFIX, available_grids
from starlord_like.model.model import Model
from starlord_like.model.syntax import split_assignments

MOST_BYTES = 2_000_000
_OUTPUT_KEYS = {"terminal": bool, "file": str, "corner_plot": str, "report": str, "corner_args": dict}


def read_model(path: PathLike) -> Model:
    file = existing_file(path)
    with located(path):
        if file.stat().st_size > MOST_BYTES:
            raise InputError(f"a model file is limited to {MOST_BYTES:,} bytes. Is this the right file?")
        model = parse_model(read_text(file), file.resolve().parent)
    model.path = file
    return model


def parse_model(text: str, folder: Path) -> Model:
    """The model in a file's text. Paths and grid names are looked for in `folder`."""
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not valid TOML: {error}.{_hint(text)}") from error
    for name in document:
        if name not in _TABLES:
            raise unknown("table", f"[{name}]", [f"[{known}]" for known in _TABLES])
    if "model" not in document:
        raise InputError("it has no [model] table.")
    model = Model()
    model.folder = folder
    for name, read in _TABLES.items():
        read(model, _typed(f"[{name}]", document.get(name, {}), dict))
    return model


def _read_grids(model: Model, table: dict[str, Any]) -> None:
    for name, source in table.items():
        with located(f"[grids] {name}"):
            is_path = ("." in _typed("the path", source, str) or "/" in source) and not source.startswith(
                BUNDLED_PREFIX
            )
            model.grid(model.folder / Path(source).expanduser() if is_path else source, name)


def _read_declarations(model: Model, table: dict[str, Any]) -> None:
    for key in table:
        if key not in _DECLARATIONS and key not in model.grids:
            if key not in (grids := available_grids([model.folder])):
                raise InputError(
                    f"{unknown('key or grid in [model]', key, [*_DECLARATIONS, *model.grids, *grids])} A grid is "
                    f'found beside the model file, or under [grids] as {key} = "path".'
                )
            model.grid(key, key)
    # Variables come first, so that a term or an output can name one without its v.
    for key, value in sorted(table.items(), key=lambda item: item[0] not in ("var", "expr")):
        if key in _DECLARATIONS:
            _DECLARATIONS[key](model, value)
        else:
            for name, listed in _entries(key, value):
                model.observe(f"g.{key}.{name}", *_typed(f"{key}.{name}", listed, list))


def _read_variables(model: Model, table: Any) -> None:
    for name, value in _entries("var", table):
        model.var(name, *(value if isinstance(value, list) and value else [value]))


def _read_blocks(model: Model, table: Any) -> None:
    for label, block in _entries("expr", table):
        with located(f"expr.{label}"):
            for name, expression in split_assignments(_typed("the block", block, str)).items():
                model.var(name, expression)


def _read_priors(model: Model, table: Any) -> None:
    for name, listed in _entries("prior", table):
        count = len(model.priors)
        model.prior(name, *(listed if isinstance(listed, list) else [listed]))
        if len(model.priors) == count:
            raise InputError(f"prior.{name} is given twice, under two spellings. Remove one.")


def _read_options(model: Model, table: Any) -> None:
    for name, value in _entries("options", table):
        if name != "optional_likelihood_terms":
            raise unknown("option", name, ["optional_likelihood_terms"])
        model.optional_terms = _typed(f"options.{name}", value, bool)


def _refuse_imports(_: Model, lines: Any) -> None:
    if lines:
        raise InputError(
            f"imports = {lines!r:.100} is raw code, which a model file never runs. Remove the line: math. and "
            "special. functions need no import, and Model.function takes any Python function."
        )


def _read_sampling(model: Model, table: dict[str, Any]) -> None:
    # Any other table holds a sampler's settings, which are checked when the sampler is chosen.
    samplers = [key for key, value in table.items() if isinstance(value, dict) and key != "const"]
    kinds = dict.fromkeys(samplers, dict) | {"sampler": str, "seed": int, "ess": int, "const": dict}
    model.sampling = _checked_keys("[sampling]", table, kinds)
    for name, value in _entries("const", model.sampling.pop("const", {})):
        model.constant(name, value)
    for sampler in samplers:
        _checked_keys(f"[sampling] {sampler}", table[sampler], {"init": dict, "run": dict})


def _each(key: str, declare: Callable[[Model, str, Any], object]) -> Callable[[Model, Any], object]:
    return lambda model, table: [declare(model, name, value) for name, value in _entries(key, table)]


_DECLARATIONS: dict[str, Callable[[Model, Any], object]] = {
    "var": _read_variables,
    "expr": _read_blocks,
    "prior": _read_priors,
    "override": _each("override", Model.override),
    "multiplicity": _each("multiplicity", Model.multiplicity),
    "outputs": lambda model, names: model.output(*_typed("outputs", names, list)),
    "options": _read_options,
    "imports": _refuse_imports,
}
_TABLES: dict[str, Callable[[Model, Any], object]] = {
    "grids": _read_grids,
    "model": _read_declarations,
    "units": _each("[units]", lambda model, name, unit: model.units.update({name: _typed(name, unit, str)})),
    "sampling": _read_sampling,
    "output": lambda model, table: model.output_settings.update(_checked_keys("[output]", table, _OUTPUT_KEYS)),
}


def _entries(key: str, table: Any) -> Iterator[tuple[str, Any]]:
    """The entries under a key, with one further level joined by a dot."""
    if not isinstance(table, dict):
        raise InputError(f"{key} needs a name after it, as in {key}.name = ...")
    for name, value in table.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", item) for inner, item in value.items())
        else:
            yield name, value


def _checked_keys(where: str, table: dict[str, Any], kinds: dict[str, Any]) -> dict[str, Any]:
    for key in table.keys() - kinds.keys():
        raise unknown(f"key in {where}", key, kinds)
    return {key: _typed(f"{where} {key}", value, kinds[key]) for key, value in table.items()}


def _typed(what: str, value: Any, kind: type) -> Any:
    if type(value) is not kind:
        expected = {
            dict: "a table",
            list: "a list in [ ]",
            str: "text in quotes",
            int: "a whole number",
            bool: "true or false",
        }
        raise InputError(f"{what} must be {expected[kind]}, not {value!r:.80}.")
    return value


def _hint(text: str) -> str:
    if set(text) & set("“”‘’−–\u00a0"):  # noqa: RUF001
        return " The file has typographic quotes, dashes or spaces: type plain ones."
    return " Write paths with / and not \\." if "\\" in text else ""
