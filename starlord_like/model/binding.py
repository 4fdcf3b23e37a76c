"""Compiling a model once, and giving it each object's numbers as data.

The numbers are a model's constants, and all that stand by themselves in its terms, priors and variables. Models
that differ in nothing else share one `Target`. A model with tables is compiled for its own numbers.
"""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial

from starlord_like.arrays import Values
from starlord_like.errors import InputError, located, require_known
from starlord_like.graph.known import Known
from starlord_like.graph.nodes import Data, Node, PriorNumber
from starlord_like.model.bound import BoundTarget, Population
from starlord_like.model.compiler import compile_model, place_of
from starlord_like.model.data import DataTable
from starlord_like.model.declarations import Declarations
from starlord_like.model.lists import Argument
from starlord_like.model.population import population_table, row_model
from starlord_like.model.python_parts import PythonFunction, PythonTerm
from starlord_like.model.table_resolver import TableResolver, has_rows
from starlord_like.model.target import Target

MOST_TARGETS = 256  # kept at once, of about 1 MB. A catalogue needs one for each set of columns that its rows fill.
MOST_WITH_TABLES = 4
MOST_PRIORS = 8  # sets of their numbers, for which a target keeps what follows from them
_PRIOR = "#prior "


class MissingValueError(InputError):
    """A constant that the model needs is not a number."""


class TargetCache:
    def __init__(self) -> None:
        self._targets: dict[Hashable, Target] = {}

    def bind(self, model: Declarations, resolver: type[TableResolver] = TableResolver) -> BoundTarget:
        """The `resolver` says how grids are read."""
        if table := population_table(model):
            return self._bind_population(model, table, resolver)
        is_exact = has_rows(model)
        form, data = (model.copy(), model.constants) if is_exact else _separated(model)
        shape: Hashable = _shape(form), resolver.__name__, tuple(data.values()) if is_exact else ()
        target = self._targets.get(shape)
        if target is None:
            for key, listed in model.terms.items():  # a bad number is named before what it may have caused
                with located(place_of(key)):
                    listed.check()
            if len(self._targets) >= (MOST_WITH_TABLES if is_exact else MOST_TARGETS):
                self._targets.clear()
            target = self._targets[shape] = compile_model(form, resolver)
        return _bound(target, model, data)

    def _bind_population(self, model: Declarations, table: DataTable, resolver: type[TableResolver]) -> BoundTarget:
        row, columns = row_model(model, table)
        target, whole = self.bind(row, resolver), model.copy()
        whole.grids = dict(target.grids)
        with located("per_row"):
            require_known("parameter", table.per_row, target.parameters)
            if set(table.per_row) == set(target.parameters):
                raise InputError("the rows share no parameter. To fit each by itself, use `catalog --model`.")
        used = {name: column for name, column in columns.items() if name in target.constants}
        if faults := [table.faults[column] for column in used.values() if column in table.faults]:
            raise InputError(faults[0])
        unused = {f"const.{name} is not used." for name in columns}
        return replace(
            target,
            model=whole,
            notes=(*table.notes, *(note for note in target.notes if note not in unused)),
            constants=tuple(name for name in target.constants if name not in columns),
            tables={x: target.tables.get(x, set(x.columns) - set(x.faults)) for x in model.tables},
            population=Population(table, used, row),
        )

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return TargetCache, ()  # a worker compiles for itself


def _separated(model: Declarations) -> tuple[Declarations, dict[str, float]]:
    """The model with `Data` in place of its numbers, and those numbers."""
    form, data = model.copy(), dict(model.constants)

    def lifted(argument: Argument, kind: type[Data] = Data) -> Argument:
        if not isinstance(argument, float):
            return argument
        name = f"{_PRIOR if kind is PriorNumber else '#'}{len(data)}"  # which no constant can be called
        data[name] = argument
        return kind(name)

    form.terms = {key: listed.mapped(lifted) for key, listed in model.terms.items()}
    form.python_terms = {label: term.mapped(lifted) for label, term in model.python_terms.items()}
    form.priors = {key: x.mapped(partial(lifted, kind=PriorNumber)) for key, x in model.priors.items()}
    form.variables = {name: x if isinstance(x, PythonFunction) else lifted(x) for name, x in model.variables.items()}
    return form, data


def _shape(form: Declarations) -> Hashable:
    """All that compiling reads."""
    tables: list[Mapping] = [form.grids, form.terms, form.python_terms, form.priors, form.variables, form.overrides]
    tables += [form.multiplicities, form.units, form.spectra]
    tables += [table for grid in form.grids.values() for table in (grid.derived, grid.mappings, grid.units)]
    lists: list[Iterable] = [form.constants, form.outputs, form.tables]
    return *(tuple(table.items()) for table in tables), *map(tuple, lists), form.optional_terms


def _common_values(target: Target, data: Mapping[str, float]) -> dict[Node, Values]:
    """Those that earlier objects with the same priors have worked out."""
    kept: dict[Hashable, dict[Node, Values]] = target.graph.once(PriorNumber, dict)
    numbers = tuple(x.hex() for name, x in data.items() if name.startswith(_PRIOR))
    if numbers not in kept and len(kept) >= MOST_PRIORS:
        kept.clear()
    return kept.setdefault(numbers, {})


def _bound(target: Target, model: Declarations, data: Mapping[str, float]) -> BoundTarget:
    if not model.optional_terms and (missing := [name for name in target.constants if not math.isfinite(data[name])]):
        raise MissingValueError(
            f"c.{missing[0]} is {data[missing[0]]}. Give it a value, or set options.optional_likelihood_terms = true "
            "to leave out the terms that use it."
        )
    quantities = {*target.parameters, *target.outputs}
    require_known("quantity in nuisance", model.nuisances, quantities)
    if quantities <= set(model.nuisances):
        raise InputError("every quantity is a nuisance, which leaves no result. Take one off the list.")
    known = Known({**data, **target.columns}, _common_values(target, data))
    known.settle(target.by_data)

    def number(argument: Argument) -> Argument:
        node = target.arguments[argument]
        return argument if node.parameters or node.table else float(known[node])

    terms, notes = [], [*model.notes, *target.notes]
    for term in target.terms:
        if not all(math.isfinite(known[node]) for node in term.needs):
            notes.append(f"The term on {term.label} is left out, because a constant of it is missing.")
            continue
        listed = term.listed.mapped(number)
        if not isinstance(listed, PythonTerm):
            with located(place_of(term.key)):
                listed.check()
                if term.rows and not math.isfinite(known.get(term.log_like, 0.0)):
                    raise InputError(f"no parameter moves it, and {listed} rules out the value of some row.")
                if not math.isfinite(known.get(term.log_like, 0.0)):
                    raise InputError(f"the value is always {known[term.values[0]]:g}, which {listed} rules out.")
        terms.append(replace(term, listed=listed))
    for prior in target.priors:
        with located(f"prior.{prior.label}"):
            prior.listed.mapped(number).check()
    priors = tuple(replace(prior, listed=model.priors[prior.key]) for prior in target.priors)
    complete = model.copy()
    complete.grids = dict(target.grids)
    bound = replace(target, priors=priors, terms=tuple(terms), notes=tuple(notes))
    return BoundTarget(**vars(bound), model=complete, known=known)
