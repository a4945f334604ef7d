"""How the hot loops are compiled, and the few machine operations that numba lacks.

The hottest index their arrays by `np.uint64`, which spares numba's test for a negative index.
"""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic

# The block operations below run up to this many bytes past an end, so every text buffer has them to spare.
PADDING = 32


class _Cache(FunctionCache):
    """numba's cache of machine code, made quicker to load and mindful of the modules that a loop calls into."""

    _HERE = Path(__file__).parent
    _SHARED = (*_HERE.glob("text/*.py"), _HERE / "chance.py", _HERE / "encoder/gelu.py", Path(__file__))
    _CALLED = max(path.stat().st_mtime_ns for path in _SHARED)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first set up its whole compiler, which takes half a second and serves no cached loop.
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), self._CALLED


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """A loop that Python calls. It releases the GIL, and is compiled once per installation."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
        dispatcher._cache = _Cache(function)
    return dispatcher


def inner(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """A part of a compiled loop. It may not allocate, and so is spared counting references to its arrays."""
    options |= {
        "forceinline": True,
        "_nrt": False,
        "error_model": "numpy",
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
    }
    return numba.njit(**options)(function)


def inner_floats(function: Callable[..., Any]) -> Callable[..., Any]:
    """One that may add floats in any order, as vector instructions do."""
    return inner(function, fastmath={"reassoc", "nsz", "contract"})


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


@intrinsic
def eight_bytes(_: Any, data: Any, at: Any) -> Any:
    """data[at : at + 8] as one number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, data, *args)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(data, types.intp), generate


@intrinsic
def _copy_block(_: Any, target: Any, to: Any, source: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        ends = _address(context, builder, target, *args[:2]), _address(context, builder, source, *args[2:])
        cgutils.raw_memcpy(builder, *ends, context.get_constant(types.intp, PADDING), 1)
        return context.get_dummy_value()

    return types.none(target, types.intp, source, types.intp), generate


@inner
def append(target: Any, to: int, source: Any, start: int, end: int) -> int:
    """Write source[start:end] at target[to], and return the new end. The bytes after it are overwritten too."""
    _copy_block(target, to, source, start)
    done = PADDING
    while done < end - start:
        _copy_block(target, to + done, source, start + done)
        done += PADDING
    return to + end - start
