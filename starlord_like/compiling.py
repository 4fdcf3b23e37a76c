"""numba, with a disk cache that can never stop a fit."""

import math
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import caching, cgutils, serialize
from numba.extending import intrinsic

from starlord_like.arrays import CACHE_LINE

_LEAN = {"_nrt": False, "no_cfunc_wrapper": True}  # what no kernel needs, and takes time to build


def compiled(**options: bool | set[str]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Compile a kernel when it is first called. Where no folder can be written, each process compiles anew.

    A kernel cannot allocate. So it needs none of numba's runtime, and loads from the cache without the compiler.
    """

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        kernel: Any = numba.njit(nogil=True, error_model="numpy", **_LEAN, **options)(function)  # type: ignore[call-overload]
        with suppress(RuntimeError):
            kernel._cache = _HealingCache(function)  # as `cache=True` does with numba's own
        return kernel

    return decorate


@intrinsic(prefer_literal=True)
def _on_stack(_: Any, example: Any, shape: Any) -> Any:
    """A kernel's scratch array, of the example's type and a constant shape.

    The compiler knows that it overlaps no other, and so can vectorise.
    """
    sizes, kind = (
        [size.literal_value for size in shape],
        numba.types.Array(numba.types.unliteral(example), len(shape), "C"),
    )

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        item, array = context.get_data_type(kind.dtype), context.make_array(kind)(context, builder)
        room, width = cgutils.alloca_once(builder, item, math.prod(sizes)), context.get_abi_sizeof(item)
        room.align = CACHE_LINE
        strides = [width * math.prod(sizes[i + 1 :]) for i in range(len(sizes))]
        extents, steps = ([cgutils.intp_t(number) for number in numbers] for numbers in (sizes, strides))
        context.populate_array(array, data=room, shape=extents, strides=steps, itemsize=width, meminfo=None)
        return array._getvalue()

    return kind(example, shape), generate


on_stack: Any = _on_stack


class _CheckedEntries(caching.CompileResultCacheImpl):
    """Damaged machine code would crash the process, so each entry has a checksum."""

    def reduce(self, result: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(result))
        return zlib.crc32(content), content

    def rebuild(self, context: Any, entry: tuple[int, bytes]) -> Any:
        checksum, content = entry
        return super().rebuild(context, pickle.loads(content)) if zlib.crc32(content) == checksum else None


class _HealingCache(caching.FunctionCache):
    _impl_class = _CheckedEntries

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            result = self._load_overload(signature, context)  # the public one first loads the compiler, for 0.3 s
        except Exception:  # unpickling raises any class of error
            with suppress(OSError):
                self.flush()
            return None
        # The cache has no lock, so two processes may have given one file to different signatures.
        return result if result is not None and result.signature.args == tuple(signature) else None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(signature, result)
