"""Peers live in environments of their own, which are made on first use."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
HOME = Path(os.environ.get("SKHETERO_PEERS", Path.home() / ".cache" / "skhetero-peers"))
# Each inner list is one call of pip. napypi needs Python 3.11.
PIP = {
    "napypi": [["torch==2.13.0"], ["napypi"]],
    "python": [
        ["bottleneck", "illico", "statsmodels", "scikit-learn", "igraph", "networkx"]
    ],
}
R_PACKAGES = ["r-base", "r-sparcl", "r-coin"]


def _environment(name):
    folder, wanted = HOME / name, repr(PIP.get(name, R_PACKAGES))
    stamp = folder / "installed.txt"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing peers in {folder}", file=sys.stderr)
        if name in PIP:
            subprocess.check_call([sys.executable, "-m", "venv", folder])
            for packages in PIP[name]:
                subprocess.check_call(
                    [folder / "bin" / "pip", "install", "-q", *packages]
                )
        else:
            conda = shutil.which("micromamba") or "conda"
            subprocess.check_call(
                [conda, "create", "-qy", "-p", folder, "-c", "conda-forge", *R_PACKAGES]
            )
        stamp.write_text(wanted)
    return folder / "bin"


def run_peer(environment, function, **inputs):
    """Call a function of peers.py or peers.R; return its answer and its seconds."""
    binaries = _environment(environment)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if environment == "r":
            for key, value in inputs.items():
                np.savetxt(folder / f"{key}.txt", np.atleast_1d(value))
            subprocess.check_call(
                [binaries / "Rscript", HERE / "peers.R", function, folder]
            )
            seconds, *answer = np.loadtxt(folder / "answer")
            return np.array(answer), seconds
        np.savez(folder / "inputs.npz", **inputs)
        command = [binaries / "python", HERE / "peers.py", function, folder]
        subprocess.check_call(command, env=os.environ | {"TQDM_DISABLE": "1"})
        with np.load(folder / "answer.npz") as result:
            return result["answer"], float(result["seconds"])
