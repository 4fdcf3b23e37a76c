"""The small records that a posterior carries beside its draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from starlord_like.arrays import Array, Json
from starlord_like.posterior.read_only import Frozen

# One object's numbers, by name: a model's constants, or a value with its errors.
type Measurements = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Flag:
    """A reason for care: a fixed `code`, and a `message` in plain words that ends with the next step."""

    code: str
    message: str
    about: tuple[str, ...] = ()  # the measurements that it concerns, where a catalogue should name them


@dataclass(frozen=True)
class TermFit:
    """A likelihood term against what the posterior predicts for it."""

    label: str
    description: str
    measured: float | None = None
    error: float | None = None
    predicted: float | None = None  # the posterior median
    spread: float | None = None  # half the prediction's 68% interval
    residual: float | None = None  # measured - predicted, in units of the error


@dataclass(frozen=True)
class GridUsed(Frozen):
    name: str
    path: str | None
    checksum: str  # of the axes, expressions and the outputs that the model reads
    citations: str
    outputs: Sequence[str] | None = None  # those outputs, where they were recorded


@dataclass(frozen=True)
class Peak(Frozen):
    weight: float
    location: Mapping[str, float]  # the median of each quantity


@dataclass(frozen=True, eq=False)
class RowTable(Frozen):
    """Columns of one length."""

    role: str  # "term": a term against the fit; "objects": the results for each row; "data": a table as it was read
    name: str
    columns: Mapping[str, Array]
    units: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Alternative(Frozen):
    """One of the models that a posterior averages over."""

    weight: float
    log_evidence: float
    flags: Sequence[str]
    quantities: Mapping[str, Mapping[str, float]]  # as `Posterior.summary` gives them


@dataclass(frozen=True)
class Datum:
    """What a term takes from the data. Its error model belongs to the model."""

    label: str
    subject: str  # what is measured; empty where only the model has a name for it
    value: float | str | None  # the measured value, a term that has none in words, or None if Python holds it


@dataclass(frozen=True)
class Identity(Frozen):
    """What was fitted, as its `Fitter` states it. Repeating, resuming and comparing all go by this."""

    kind: str = ""  # of fitter; empty for a posterior that was made elsewhere
    definition: Mapping[str, Json] = field(default_factory=dict)  # from which that fitter is made again,
    is_whole: bool = False  # unless it had parts that only Python can hold.
    fingerprint: str = ""  # Their values at fixed points then stand for them.
    measurements: Measurements = field(default_factory=dict)
    data: Sequence[Datum] = ()
