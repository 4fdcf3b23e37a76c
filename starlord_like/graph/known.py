"""The values of a graph's nodes that depend on no parameter, for one object's data."""

from collections.abc import Callable, Iterable, Mapping
from itertools import filterfalse
from operator import add, mul, sub, truediv

import numpy as np

from starlord_like.arrays import Values
from starlord_like.graph.nodes import Data, Fixed, Node, ancestry, as_numpy, computed

# On single numbers, an operator is ten times as fast as its ufunc.
_OPERATORS: dict[object, Callable[[Values, Values], Values]] = {
    np.add: add,
    np.subtract: sub,
    np.multiply: mul,
    np.divide: truediv,
}


class Known(dict[Node, Values]):
    """Each value is worked out when it is first asked for. The graph itself holds no data, so objects share it."""

    def __init__(self, data: Mapping[str, Values], common: dict[Node, Values] | None = None) -> None:
        """`common` holds the values that objects with the same priors share, and gets those that it lacks."""
        self._data, self._common = data, {} if common is None else common
        self.update(self._common)

    def __missing__(self, node: Node) -> Values:
        assert not node.parameters
        self.settle(ancestry([node], self))
        return self[node]

    def settle(self, nodes: Iterable[Node]) -> None:
        """Work these out now. Each must come after its arguments."""
        with np.errstate(all="ignore"):
            for node in filterfalse(self.__contains__, nodes):
                operation, arguments = node.operation, node.arguments
                if type(operation) is np.ufunc and operation in _OPERATORS:
                    self[node] = _OPERATORS[operation](self[arguments[0]], self[arguments[1]])
                elif callable(operation):
                    self[node] = as_numpy(operation(*map(self.__getitem__, arguments)))
                elif isinstance(operation, Fixed):
                    self[node] = operation.value
                elif isinstance(operation, Data):
                    self[node] = as_numpy(self._data[operation.name])
                else:
                    self[node] = as_numpy(computed(operation, [*map(self.__getitem__, arguments)]))
                if node.is_common:
                    self._common[node] = self[node]

    def with_more(self, data: Mapping[str, Values]) -> Known:
        """With further data, under new names."""
        more = Known({**self._data, **data}, self._common)
        more.update(self)
        return more
