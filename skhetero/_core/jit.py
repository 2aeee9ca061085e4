"""How loops are compiled, and when they are compiled again.

numba checks only a kernel's own file, though subroutines, constants and the layout of
named tuples are compiled into it from others. So the names of a kernel's cache files
carry a digest of those too.
"""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import is_jitted

# x / 0 is inf or NaN, and sums may be reordered to use vector instructions.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}
# Parsing would slow every start. A test holds this to what `ast` finds.
_IMPORT = re.compile(rb"from (\.[\w.]*) import (\([^)]*\)|.*)")


def _read_sources() -> dict[str, bytes]:
    """The package's files, by their dotted paths."""
    package, sources = Path(__file__).parents[1], {}
    for folder, subfolders, names in os.walk(package):
        subfolders[:] = set(subfolders) - {"__pycache__"}
        prefix = ".".join(Path(folder).relative_to(package.parent).parts)
        for name in names:
            if name.endswith(".py") and name[:-3].isidentifier():
                with open(os.path.join(folder, name), "rb", buffering=0) as file:
                    sources[f"{prefix}.{name[:-3]}"] = file.read()
    return sources


# Read once, so that a process that outlives an upgrade cannot file old code as new.
_SOURCES = _read_sources()
# A kernel can be handed a named tuple from a file that it does not import.
_TUPLE_MODULES = {
    module
    for module, source in _SOURCES.items()
    if b"NamedTuple" in source or b"namedtuple" in source
}


@cache
def _imports(module: str) -> set[str]:
    """The package's files that `module` imports."""
    found = set()
    for relative, names in _IMPORT.findall(_SOURCES.get(module, b"")):
        origin = resolve_name(relative.decode(), module.rpartition(".")[0])
        found |= {
            origin,
            *(f"{origin}.{n}" for n in re.findall(r"\w+", names.decode())),
        }
    return {n for name in found for n in (name, f"{name}.__init__") if n in _SOURCES}


@cache
def _digest(module: str) -> str:
    """Of every file that the kernels in `module` can depend on."""
    reached, new = set[str](), {module, f"{module}.__init__"}
    while new:
        reached |= new
        new = {imported for name in new for imported in _imports(name)} - reached
    digest = hashlib.sha256()
    for name in sorted(reached | _TUPLE_MODULES):
        digest.update(name.encode() + _SOURCES.get(name, b""))
    return digest.hexdigest()[:16]


@cache
def _delete_stale(folder: str, module: str) -> None:
    """Delete what was compiled from other versions of `module`."""
    for path in Path(folder).glob(f"{module.rpartition('.')[2]}.*.nb[ic]"):
        if _digest(module) not in path.name:
            # Another process may have been faster, or the file is another user's.
            with suppress(OSError):
                path.unlink()


def kernel(function: Callable[..., Any]) -> Any:
    """Called from Python. It frees the GIL, and is compiled once for all processes."""
    compiled: Any = njit(nogil=True, **_OPTIONS)(function)
    if not is_jitted(compiled):  # NUMBA_DISABLE_JIT
        return compiled
    # numba names the cache files after the function, when caching is enabled.
    name = function.__qualname__
    function.__qualname__ = f"{name}.{_digest(function.__module__)}"
    # It raises if neither the installation nor the user's cache folder can be written.
    with suppress(RuntimeError):
        compiled.enable_caching()
        _delete_stale(compiled.stats.cache_path, function.__module__)
    function.__qualname__ = name
    return compiled


# Called from kernels only, which saves compiling a wrapper.
_INNER_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
subroutine: Any = njit(**_INNER_OPTIONS)
