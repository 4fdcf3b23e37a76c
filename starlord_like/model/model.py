"""The `Model`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from starlord_like.files import PathLike
from starlord_like.model.binding import TargetCache
from starlord_like.model.bound import BoundTarget
from starlord_like.model.data import DataTable
from starlord_like.model.declarations import Declarations
from starlord_like.model.toml_reader import read_file, read_toml
from starlord_like.model.toml_writer import write_model


class Model(Declarations):
    """Grids, likelihood terms and priors. Each method adds one declaration and returns the model.

    Args:
        grids: `Grid` objects, paths or names. A keyword gives a grid another name in this model.

    A distribution is written as in a model file: `mean, sigma`, or a name and its arguments, each a number
    or an expression. A SciPy distribution or an array of earlier draws may stand in its place.
    """

    @staticmethod
    def from_toml(path: PathLike) -> Model:
        """Read a model file. Grids beside it are found by name."""
        model = Model()
        read_file(model, path)
        return model

    def to_toml(self, path: PathLike | None = None, *, overwrite: bool = False) -> str:
        """The text of the equivalent model file, which is also written to `path` if that is given.

        Replacing a file that was written by hand, or edited, takes `overwrite`.
        """
        return write_model(self, path, overwrite=overwrite)

    def compile(self) -> BoundTarget:
        """Check the model, and return the functions that evaluate it on blocks of points."""
        return TargetCache().bind(self)


def parse_model(
    text: str, folder: Path, moved: Mapping[str, str] | None = None, stored: Sequence[DataTable] = ()
) -> Model:
    """The model in a file's text. Paths and grid names are looked for in `folder`, unless they have `moved`."""
    model = Model()
    read_toml(model, text, folder, moved or {}, stored)
    return model
