"""Compiled kernels are kept until the source that they rest on changes."""

import ast
import os
import shutil
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

from skhetero._core import jit

PACKAGE = Path(jit.__file__).parents[1]
# The kernel's file names neither the constant's file nor that of its argument's class.
FILES = {
    "__init__.py": "",
    "_core/__init__.py": "",
    "constants.py": "SCALE = 10\n",
    "unrelated.py": "SIZE = 1\n",
    "steps.py": """
from . import (
    constants,
)
from ._core.jit import subroutine

@subroutine
def step(x):
    return x * constants.SCALE + 1
""",
    "loops.py": """
from ._core.jit import kernel
from .steps import step

@kernel
def loop(pair):
    return step(pair.first)
""",
    "caller.py": """
from collections import namedtuple
from .loops import loop

Pair = namedtuple("Pair", "first second")

def main():
    print(loop(Pair(2, 3)), sum(loop.stats.cache_misses.values()))
""",
}


class Installation:
    """A small package around the real `jit.py`, which is run in new processes."""

    def __init__(self, root, place):
        self.root, self.package = root, root / "toy"
        (self.package / "_core").mkdir(parents=True)
        for name, text in FILES.items():
            (self.package / name).write_text(text)
        shutil.copy(jit.__file__, self.package / "_core")
        self.environment = {
            k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")
        }
        if place != "package":
            self.environment[place] = str(root / "cache")
            # A file in place of a folder blocks writing, even for root.
            (self.package / "__pycache__").touch()

    def edit(self, name, old, new):
        """Keep the file's time, as an installer may."""
        path = self.package / name
        before, text = path.stat(), path.read_text()
        assert old in text
        path.write_text(text.replace(old, new))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def run(self):
        """The kernel's result, and how often it was compiled."""
        command = [sys.executable, "-B", "-c", "from toy.caller import main; main()"]
        printed = subprocess.check_output(command, cwd=self.root, env=self.environment)
        return tuple(map(int, printed.split()))


@pytest.mark.parametrize("place", ["package", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME"])
def test_a_changed_subroutine_is_compiled_once_and_replaces_the_old(tmp_path, place):
    if place == "XDG_CACHE_HOME" and sys.platform != "linux":
        pytest.skip("sets Linux's cache folder")
    installation = Installation(tmp_path, place)
    assert installation.run() == (21, 1)
    installation.edit("steps.py", "+ 1", "+ 2")
    assert installation.run() == (22, 1)
    assert installation.run() == (22, 0)
    assert sorted(p.suffix for p in tmp_path.rglob("*.nb?")) == [".nbc", ".nbi"]


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("constants.py", "10", "20", (41, 1)),
        ("caller.py", "first second", "second first", (31, 1)),
        ("caller.py", "Pair", "Twin", (21, 1)),
        ("_core/jit.py", '"numpy"', '"python"', (21, 1)),
        ("loops.py", "@kernel", "\n@kernel", (21, 1)),
        ("unrelated.py", "1", "2", (21, 0)),
    ],
    ids=["constant", "fields", "class name", "options", "line number", "unrelated"],
)
def test_what_an_edit_recompiles(tmp_path, name, old, new, expected):
    installation = Installation(tmp_path, "package")
    installation.run()
    installation.edit(name, old, new)
    assert installation.run() == expected
    assert len(list(tmp_path.rglob("*.nb?"))) == 2


def test_kernels_run_as_python_when_compiling_is_off(tmp_path):
    installation = Installation(tmp_path, "package")
    installation.edit("caller.py", ", sum(loop.stats.cache_misses.values())", "")
    installation.environment["NUMBA_DISABLE_JIT"] = "1"
    assert installation.run() == (21,)


def test_every_import_in_the_package_is_followed():
    modules = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
        for path in PACKAGE.rglob("*.py")
    }
    assert len(modules) > 100
    for module, path in modules.items():
        names = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                written = "." * node.level + (node.module or "")
                origin = resolve_name(written, module.rpartition(".")[0])
                names |= {origin, *(f"{origin}.{alias.name}" for alias in node.names)}
        # The top package loads its names on use, where no reader of imports can follow.
        assert "skhetero" not in names, module
        names |= {f"{name}.__init__" for name in names}
        assert names & modules.keys() <= jit._imports(module), module
