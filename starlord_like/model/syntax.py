"""Text to syntax trees. Only what is listed here and in `functions` gets through, and nothing is executed."""

import ast
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce

import numpy as np

from starlord_like.arrays import Values
from starlord_like.distributions.transforms import LN10
from starlord_like.errors import InputError, counted, unknown
from starlord_like.graph import functions

MOST_CHARACTERS = 20_000
MOST_DEPTH = 120
COMBINATIONS = ("sum", "mean", "blend")


@dataclass(frozen=True)
class Reference:
    """`p.name`, `c.name`, `v.name`, `g.grid.name`, `g.name`, or a bare name (whose kind is empty)."""

    kind: str
    name: str
    grid: str = ""
    suffix: str = ""

    @cached_property
    def label(self) -> str:
        """The name without its kind, as the key of a model file has it."""
        return str(self).removeprefix(f"{self.kind}.")

    def __str__(self) -> str:
        return ".".join(filter(None, (self.kind, self.grid, self.name))) + (f"--{self.suffix}" if self.suffix else "")


@dataclass(frozen=True)
class Call:
    function: Callable[..., Values]
    arguments: tuple[Expression, ...]


@dataclass(frozen=True)
class Special:
    """Stands for a function that needs the model's tables or grids."""

    name: str
    band: str = ""

    def __call__(self, *_: Values) -> Values:
        raise InputError(f"{self.name}() works only inside a model.")


Expression = float | Reference | Call
BAND_FUNCTIONS = ("ab_mag", "vega_mag", "mean_flux")
_SPECIAL = {
    "sum": functions.Function(Special("sum")),
    "mean": functions.Function(Special("mean")),
    "reddening": functions.Function(Special("reddening"), 2, 3),
}

# `2MASS_J` and `--1` are not Python, so each reference is swapped for a placeholder before parsing.
_REFERENCE = re.compile(
    r"(?<![\w.])(?:(?P<kind>[pcv])\.|g\.(?:(?P<grid>\w+)\.)?)(?P<name>\w+)(?:--(?P<suffix>\w+))?", re.ASCII
)
_PLACEHOLDER = "_reference_"
_RAW_CODE = "Models never run code: use expressions, or Model.function in Python."


def read_suffix(suffix: str) -> str:
    if suffix.isascii() and suffix.isdigit():
        return suffix.lstrip("0") or "0"
    if suffix not in ("", "i", *COMBINATIONS):
        raise InputError(
            f"unknown suffix --{suffix}. Use --1, --2, ..., --i, --sum, --mean or --blend; to subtract a negative "
            "value, put a space between the signs."
        )
    return suffix


@lru_cache(maxsize=4096)
def parse(text: str) -> Expression:
    """The tree of one expression."""
    source, references = _with_placeholders(text)
    tree = _python_tree(f"({source}\n)", "eval", text)
    assert isinstance(tree, ast.Expression)
    return _Reader(references, text).read(tree.body)


def references_in(tree: Expression) -> list[Reference]:
    if isinstance(tree, Call):
        return [reference for argument in tree.arguments for reference in references_in(argument)]
    return [tree] if isinstance(tree, Reference) else []


def blend(magnitudes: Sequence[Expression]) -> Expression:
    """The magnitude of several lights together."""
    log_fluxes: list[Expression] = [Call(np.multiply, (-0.4 * LN10, magnitude)) for magnitude in magnitudes]
    return Call(np.multiply, (-2.5 / LN10, reduce(lambda a, b: Call(np.logaddexp, (a, b)), log_fluxes)))


def split_assignments(block: str) -> dict[str, str]:
    """The expression of each variable in a block of `v.a = ...` and `v.a, v.b = ..., ...` lines."""
    source, references = _with_placeholders("\n".join(line.strip() for line in block.splitlines()))
    tree = _python_tree(source, "exec", block)
    assert isinstance(tree, ast.Module)

    def text_of(node: ast.AST) -> str:
        segment = ast.get_source_segment(source, node) or ""
        return re.sub(rf"{_PLACEHOLDER}\d+", lambda match: str(references[match[0]]), segment)

    expressions: dict[str, str] = {}
    for statement in tree.body:
        where = f"line {statement.lineno} ({text_of(statement):.80})"
        if not isinstance(statement, ast.Assign) or len(statement.targets) != 1:
            raise InputError(f"{where} is not an assignment such as v.a = expression. {_RAW_CODE}")
        targets, values = (
            side.elts if isinstance(side, ast.Tuple) else [side] for side in (statement.targets[0], statement.value)
        )
        if len(targets) != len(values):
            raise InputError(f"{where} needs one expression for each variable. {_RAW_CODE}")
        for target, value in zip(targets, values, strict=True):
            reference = references.get(target.id) if isinstance(target, ast.Name) else None
            if reference is None or reference.kind != "v":
                raise InputError(f"{where} assigns to something other than a v. name.")
            name = str(reference).removeprefix("v.")
            if name in expressions:
                raise InputError(f"{where} assigns v.{name} again. Give each value its own name.")
            expressions[name] = text_of(value)
    return expressions


def _with_placeholders(text: str) -> tuple[str, dict[str, Reference]]:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"an expression is limited to {MOST_CHARACTERS:,} characters. Split it with var.")
    if _PLACEHOLDER in text:
        raise InputError(f"a name may not contain {_PLACEHOLDER}.")
    references: dict[str, Reference] = {}

    def swap(match: re.Match[str]) -> str:
        placeholder = f"{_PLACEHOLDER}{len(references)}"
        suffix = read_suffix(match["suffix"] or "")
        references[placeholder] = Reference(match["kind"] or "g", match["name"], match["grid"] or "", suffix)
        return placeholder

    return _REFERENCE.sub(swap, text), references


def _python_tree(source: str, mode: str, text: str) -> ast.AST:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode=mode)
    except (SyntaxError, ValueError) as error:
        line = f" in line {error.lineno}" if mode == "exec" and isinstance(error, SyntaxError) else ""
        advice = _RAW_CODE if mode == "exec" else ""
        reason = getattr(error, "msg", error)
        raise InputError(f"cannot read {text!r:.120}{line}: {reason}. {advice}".strip()) from error
    except (RecursionError, MemoryError) as error:
        raise InputError(f"an expression may be nested {MOST_DEPTH} deep at most. Split it with var.") from error


@dataclass(frozen=True)
class _Reader:
    references: dict[str, Reference]
    text: str

    def read(self, node: ast.expr, depth: int = 0) -> Expression:
        if depth > MOST_DEPTH:
            raise InputError(f"an expression may be nested {MOST_DEPTH} deep at most. Split it with var.")

        def call(function: Callable[..., Values], *operands: ast.expr) -> Call:
            return Call(function, tuple(self.read(operand, depth + 1) for operand in operands))

        match node:
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e308:
                return float(number)
            case ast.Name(id=name):
                return self.references.get(name, Reference("", name))
            case ast.Attribute(value=ast.Name(id="math"), attr=name):
                if f"math.{name}" not in functions.CONSTANTS:
                    raise unknown("constant", f"math.{name}", functions.CONSTANTS)
                return functions.CONSTANTS[f"math.{name}"]
            case ast.BinOp(op=ast.BitXor()):
                raise InputError(f"^ is not a power in {self.text!r:.120}. Write ** instead.")
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in functions.BINARY_OPERATORS:
                return call(functions.BINARY_OPERATORS[type(operator)], left, right)
            case ast.UnaryOp(op=sign, operand=operand) if type(sign) in functions.UNARY_OPERATORS:
                return call(functions.UNARY_OPERATORS[type(sign)], operand)
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return call(functions.choose, test, body, otherwise)
            case ast.BoolOp(op=joint, values=values):
                return call(functions.all_of if isinstance(joint, ast.And) else functions.any_of, *values)
            case ast.Compare(ops=tests) if all(type(test) in functions.COMPARISONS for test in tests):
                return call(functions.comparison(*map(type, tests)), node.left, *node.comparators)
            case ast.Call(func=ast.Name(id="blend"), args=[_, *_] as arguments, keywords=[]):
                return blend([self.read(argument, depth + len(arguments)) for argument in arguments])
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in BAND_FUNCTIONS:
                band = arguments[1].value if len(arguments) == 2 and isinstance(arguments[1], ast.Constant) else None
                if not isinstance(band, str):
                    raise InputError(
                        f"{name} takes a flux and a filter's name in quotes, as in {name}(v.f, 'sdss_r0')."
                    )
                return call(Special(name, band), arguments[0])
            case ast.Call(func=ast.Name() | ast.Attribute(value=ast.Name()) as callee, args=arguments, keywords=[]):
                return call(self._function(ast.unparse(callee), len(arguments)), *arguments)
        raise InputError(
            f"{self.text!r:.120} is not allowed: an expression has only numbers with a decimal point, names, "
            f"arithmetic, conditions and the listed functions. {_RAW_CODE}"
        )

    def _function(self, name: str, count: int) -> Callable[..., Values]:
        if _PLACEHOLDER in name:
            raise InputError(f"{self.text!r:.120} calls a value as a function. To multiply, write *.")
        if (function := functions.FUNCTIONS.get(name) or _SPECIAL.get(name)) is None:
            known = [*functions.FUNCTIONS, *_SPECIAL, *BAND_FUNCTIONS]
            raise InputError(f"{unknown('function', name, known).args[0]} {_RAW_CODE}")
        if not function.least <= count <= function.most:
            least = "" if function.least == function.most else f"{function.least} to "
            raise InputError(f"{name} takes {least}{counted(function.most, 'argument')}, not {count}.")
        return function.compute
