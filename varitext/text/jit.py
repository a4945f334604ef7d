"""How the hot loops are compiled, and the few machine operations that numba lacks.

The hottest index their arrays by `np.uint64`, which spares numba's test for a negative index.
"""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

# The block operations below run up to this many bytes past an end, so every text buffer has them to spare.
PADDING = 32


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """A loop that Python calls. It releases the GIL, and may use only what its own package and this one define.

    numba's cache overlooks a change to a callee or constant in another file. It names its files after the function,
    so that name gets a digest of both packages.
    """
    function.__qualname__ += "_" + _digest(Path(inspect.getfile(function)).parent)
    compile_it = functools.partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        return compile_it(cache=True)
    except RuntimeError:  # No folder is writable: compile in each process.
        return compile_it()


@functools.cache
def _digest(package: Path) -> str:
    sources = sorted({*package.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12]


def inner(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """A part of a compiled loop. It may neither allocate nor return an array, so it need not count references."""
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
        block = ir.VectorType(ir.IntType(8), PADDING).as_pointer()
        loaded = builder.load(builder.bitcast(_address(context, builder, source, *args[2:]), block), align=1)
        builder.store(loaded, builder.bitcast(_address(context, builder, target, *args[:2]), block), align=1)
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
