"""Tight places: beside pandas 3, an installation that cannot be written, little memory."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import skhetero
from tests.paths import ROOT

SCRIPT = """
import numpy as np, skhetero
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    selector = skhetero.RankSumSelector().fit(np.arange(40.0).reshape(20, 2), np.arange(20) > 9)
print(skhetero.__file__, selector.get_support().sum(), len(compiled.buffer) > 0, sep="\\n")
"""


def test_no_release_of_lifelines_that_caps_pandas_is_allowed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    allowed = {r.name: r.specifier for r in map(Requirement, project["dependencies"])}
    releases = ["0.30.0", "0.30.1", "0.30.2", "0.30.3"]
    assert list(allowed["lifelines"].filter(releases)) == ["0.30.0"]
    assert "3.0.0" in allowed["pandas"]


@pytest.mark.skipif(sys.platform != "linux", reason="sets Linux's cache folder")
@pytest.mark.parametrize("has_home", [True, False])
def test_a_read_only_installation_works(tmp_path, has_home):
    package = tmp_path / "skhetero"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(skhetero.__file__).parent, package, ignore=ignore)
    # A file in place of a folder blocks writing, even for root.
    for module in list(package.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    home = tmp_path / "home"
    home.mkdir() if has_home else home.touch()
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    for compiles in [True, False] if has_home else [True]:
        printed = subprocess.check_output(
            [sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment, text=True
        )
        assert printed.splitlines() == [
            str(package / "__init__.py"),
            "2",
            str(compiles),
        ]


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_oversized_jobs_are_refused_under_a_memory_cap():
    command = [sys.executable, "-m", "tests.oversized_jobs"]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    endings = printed.splitlines()
    assert len(endings) > 20
    assert [e for e in endings if "ValueError" not in e or "GB is free" not in e] == []
