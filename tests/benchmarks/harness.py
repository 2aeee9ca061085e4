"""What the jobs share. Peers live in environments that are made on first use."""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks.peers.timing import THREADS, best_time

__all__ = [
    "DATA",
    "JOBS",
    "PYTHON",
    "THREADS",
    "Environment",
    "R",
    "best_time",
    "frame",
    "job",
    "with_gaps",
]

PEERS = Path(__file__).parent / "peers"
HOME = Path(os.environ.get("SKHETERO_PEERS", Path.home() / ".cache" / "skhetero-peers"))
# Public tables that may not be redistributed.
DATA = Path(__file__).parents[3] / "shared" / "data"
JOBS = {}


def job(function):
    """Register a generator of (title, our seconds, peer, its seconds, target, check)."""
    JOBS[function.__name__] = function
    return function


def frame(values, **options):
    return pd.DataFrame(
        values, columns=[f"g{j}" for j in range(values.shape[1])], **options
    )


def with_gaps(values, rng, share=0.1):
    return np.where(rng.random(values.shape) < share, np.nan, values)


@dataclass
class Environment:
    """Packages from PyPI, in one list for each call of pip, or from conda-forge."""

    name: str
    pip: list = field(default_factory=list)
    conda: list = field(default_factory=list)

    def binaries(self):
        folder, wanted = HOME / self.name, repr(self.pip or self.conda)
        stamp = folder / "installed.txt"
        if not stamp.exists() or stamp.read_text() != wanted:
            print(f"Installing peers in {folder}", file=sys.stderr)
            if self.pip:
                subprocess.check_call([sys.executable, "-m", "venv", folder])
                for packages in self.pip:
                    subprocess.check_call(
                        [folder / "bin/pip", "install", "-q", *packages]
                    )
            else:
                conda = shutil.which("micromamba") or "conda"
                subprocess.check_call(
                    [
                        conda,
                        "create",
                        "-qy",
                        "-p",
                        folder,
                        "-c",
                        "conda-forge",
                        *self.conda,
                    ]
                )
            stamp.write_text(wanted)
        return folder / "bin"

    def run(self, script, function, **inputs):
        """Call a function of peers/<script>.py or .R; return its answer and seconds."""
        binaries = self.binaries()
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            if not self.pip:
                for key, value in inputs.items():
                    np.savetxt(folder / f"{key}.txt", np.atleast_1d(value))
                command = [
                    binaries / "Rscript",
                    PEERS / f"{script}.R",
                    function,
                    folder,
                ]
                subprocess.check_call(command)
                seconds, *answer = np.loadtxt(folder / "answer")
                return np.array(answer), seconds
            np.savez(folder / "inputs.npz", **inputs)
            command = [
                binaries / "python",
                PEERS / "timing.py",
                script,
                function,
                folder,
            ]
            subprocess.check_call(command, env=os.environ | {"TQDM_DISABLE": "1"})
            with np.load(folder / "answer.npz") as result:
                return result["answer"], float(result["seconds"])


PYTHON = Environment(
    "python",
    pip=[["bottleneck", "illico", "statsmodels", "scikit-learn", "igraph", "networkx"]],
)
R = Environment("r", conda=["r-base", "r-sparcl", "r-coin"])
