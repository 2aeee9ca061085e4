"""The MDR pair scan. PLINK 1.9 must be on the path: `apt-get install plink1.9`."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from skhetero import MDRClassifier
from skhetero.datasets import make_epistasis
from tests.benchmarks.harness import THREADS, best_time, job


def plink_scan(X, y):
    """The best pair by BOOST, and the seconds from PLINK's own binary files. 3 is a gap."""
    with tempfile.TemporaryDirectory() as name:
        stem = Path(name) / "study"

        def plink(*options):
            command = ["plink1.9", "--allow-no-sex", "--memory", "2000", "--out", stem]
            subprocess.run([*command, *options], check=True, capture_output=True)

        people = "".join(f"f{i} s{i} 0 0 0 {case + 1}\n" for i, case in enumerate(y))
        stem.with_suffix(".tfam").write_text(people)
        letters = np.array(["A A", "A G", "G G", "0 0"], object)
        stem.with_suffix(".tped").write_text(
            "".join(
                f"1 {snp} 0 {j + 1} {' '.join(letters[X[snp]])}\n"
                for j, snp in enumerate(X)
            )
        )
        plink("--tfile", stem, "--make-bed")
        options = ["--fast-epistasis", "boost", "--threads", str(THREADS)]
        _, seconds = best_time(lambda: plink("--bfile", stem, *options))
        pairs = pd.read_csv(f"{stem}.epi.cc", sep=r"\s+")
    return pairs.loc[pairs["STAT"].idxmax(), ["SNP1", "SNP2"]].tolist(), seconds


@job
def mdr(rng):
    study = make_epistasis(2000, 5000, random_state=int(rng.integers(2**31)))
    y = study.target

    def timed(X, cv):
        return best_time(lambda: MDRClassifier(cv=cv, n_jobs=THREADS).fit(X, y))

    peer = "PLINK 1.9 `--fast-epistasis boost`"
    tables = {
        "int8": study.data,
        "floats, 2% gaps": study.data.mask(rng.random(study.data.shape) < 0.02),
    }
    for kind, X in tables.items():
        pair, theirs = plink_scan(X.fillna(3).astype(int), y)
        fitted, once = timed(X, None)
        agree = fitted.best_features_ == pair == study.interacting
        check = "both find the true pair" if agree else "THE PAIRS DIFFER"
        yield f"MDR pair scan, {kind}", once, peer, theirs, 2, check
        fitted, folds = timed(X, 5)
        check = f"the pair wins {fitted.interactions_['consistency'][0]} folds"
        yield "with five folds", folds, "our single scan", once, 1 / 4, check
