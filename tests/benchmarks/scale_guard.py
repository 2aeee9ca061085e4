"""How often samples on another scale are warned of, and how often ordinary ones are.

Usage: python -m tests.benchmarks.scale_guard [choose] [confirm]

The rule was chosen on the first half of the tables. Tables that share patients are in
the same half. A fault is put into one view, and the others are left as they are.
"""

import sys
import warnings

import numpy as np
import pandas as pd

from skhetero._core.ranges import TrainingRanges
from skhetero._core.views import find_views
from tests.benchmarks.harness import DATA

SUITE = DATA.parent / "suite" / "data"
HALVES = {
    "choose": """adrenal bladder breast_six breast_split crc_microbiome crc_proteins
        gut_kang gut_kim labour leukaemia nutrimouse ovary stem_cells tcga_breast_348
        proteomics_liver_plasma/X.parquet tcga_rnaseq/expression.parquet
        sachs/sachs_continuous.csv clinical_studies/colon.csv clinical_studies/mgus2.csv
        clinical_studies/nhefs_complete.csv clinical_studies/pbc.csv
        clinical_studies/pbcseq.csv""",
    "confirm": """alzheimer blood cell_lines colorectal covid_shen drug_response
        gut_franzosa gut_ihmp gut_yachida ibd_metabolites ibd_species lung_squamous
        metabric prostate rosmap small_round_cell surgical_infection
        proteomics_alzheimer_csf/X.parquet methylation_coad/beta.parquet
        clinical_studies/heart_*.csv clinical_studies/indo_rct.csv
        clinical_studies/nhanes_2017.csv.xz clinical_studies/rhc.csv.xz""",
}
SEVERAL_PLATFORMS = {"blood", "breast_six", "cell_lines", "prostate"}
PANEL_SIZES = (1, 2, 3, 5, 10, 30)


def read(name):
    """A table's numbers, and its cohorts and classes where it has them."""
    if "/" not in name:
        labels = pd.read_csv(SUITE / name / "labels.csv")
        X = pd.read_parquet(SUITE / name / "X.parquet")
    else:
        parts = [
            pd.read_parquet(path)
            if path.suffix == ".parquet"
            else pd.read_csv(path, low_memory=False)
            for path in sorted(DATA.glob(name))
        ]
        X = pd.concat(parts).select_dtypes("number")
        cohort = np.repeat(range(len(parts)), [len(part) for part in parts])
        labels = pd.DataFrame({"cohort": cohort})
    return pd.DataFrame(X.to_numpy(float), columns=X.columns), labels


def views_of(X):
    return find_views(X.columns, X.columns, "auto")


def learn(X):
    return TrainingRanges.of(X, views_of(X))


def warns(ranges, X):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ranges.check(X)
    return bool(caught)


def panels(X, rng):
    """Of each size, a random graded column and those that correlate most with it."""
    X = X.iloc[:, rng.permutation(X.shape[1])[:300]]
    X = X.loc[:, X.nunique() >= 10]
    z = ((X - X.mean()) / X.std()).fillna(0).to_numpy()
    return [
        X.columns[np.argsort(-z[:, rng.integers(X.shape[1])] @ z)[:size]]
        for size in PANEL_SIZES
        if size <= X.shape[1]
    ]


def trials(kind, ranges, new, chosen, rng, singles=8):
    """Check all the rows, ten and one at a time, with all columns and with panels."""
    order = rng.permutation(len(new))
    parts = [("batch", new), ("ten", new.iloc[order[:10]])]
    parts += [("one", new.iloc[[row]]) for row in order[:singles]]
    for rows, part in parts:
        yield kind, f"table, {rows}", warns(ranges, part)
        for panel in chosen:
            size = "1-5" if len(panel) <= 5 else "10-30"
            yield kind, f"{size}, {rows}", warns(ranges, part[panel])


def split(X, rng):
    order = rng.permutation(len(X))
    return X.iloc[order[len(X) // 3 :]], X.iloc[order[: len(X) // 3]]


def is_logged(view):
    return view.abs().max().max() < 40 and not is_fraction(view)


def is_fraction(view):
    return view.min().min() >= 0 and view.max().max() <= 1


def ordinary(X, labels, rng):
    chosen = panels(X, rng)
    yield from trials("training rows", learn(X), X, chosen, rng)
    for _ in range(3):
        train, new = split(X, rng)
        ranges, chosen = learn(train), panels(X, rng)
        yield from trials("held out", ranges, new, chosen, rng, singles=20)
        yield from trials("15 training rows", learn(train[:15]), new, chosen, rng)
        for sign in (2, -2, rng.choice([2, -2], X.shape[1])):
            shifted = new + sign * train.std()
            yield from trials("shift of 2 SD", ranges, shifted, chosen, rng, singles=3)
        if "y" in labels and labels.y.nunique() < 10:
            for _, part in new.groupby(labels.y):
                yield from trials("one class", ranges, part, chosen, rng, singles=0)
        if is_logged(X):
            raw = learn(2**train)
            yield from trials("held out, all unlogged", raw, 2**new, chosen, rng)


def across_cohorts(X, labels, same_platform, rng):
    for _, cohort in X.groupby(labels.cohort):
        chosen, new = panels(X, rng), split(cohort, rng)[1]
        pool = X.drop(new.index).sample(frac=1, random_state=rng)
        yield from trials("cohort of the pool", learn(pool), new, chosen, rng)
        if same_platform:
            others = learn(X.drop(cohort.index))
            yield from trials("new cohort", others, cohort, chosen, rng)


def changes(view):
    """Each fault that makes sense for a view: its name, training and later values."""
    centred = (view.mean().abs() < view.std()).mean() > 0.5 and view.min().min() < 0
    suffix = ", centred" if centred else ""
    if not (centred and 0.8 < view.std().median() < 1.25):
        yield "z-scored" + suffix, view, (view - view.mean()) / view.std()
    if is_logged(view):
        yield "unlogged" + suffix, view, 2**view
        yield "logged" + suffix, 2**view, view
    elif is_fraction(view):
        yield "percent or fraction", view, 100 * view
        yield "percent or fraction", 100 * view, view
    elif view.min().min() >= 0:
        yield "logged", view, np.log2(view + 1)
    yield "times 1000", view, view * 1000
    yield "over 1000", view, view / 1000


def faults(X, rng):
    train, new = (part.index for part in split(X, rng))
    for positions in views_of(X).values():
        view = X.iloc[:, positions]
        if (view.nunique() >= 10).sum() < 3:
            continue
        chosen, others = panels(view, rng), X.drop(columns=view.columns)
        for kind, *versions in changes(view):
            before, after = (pd.concat([v, others], axis=1).copy() for v in versions)
            ranges = learn(before.loc[train])
            yield from trials(kind, ranges, after.loc[new], chosen, rng, singles=3)


def outcomes(name):
    rng = np.random.default_rng(0)
    X, labels = read(name)
    tables = [X]
    if "cohort" in labels and labels.cohort.nunique() > 1:
        same = name not in SEVERAL_PLATFORMS
        for row in across_cohorts(X, labels, same, rng):
            yield "false alarms", *row
        if not same:
            tables = [part for _, part in X.groupby(labels.cohort) if len(part) >= 30]
    for table in tables:
        yield from (("false alarms", *row) for row in ordinary(table, labels, rng))
        yield from (("detections", *row) for row in faults(table, rng))


def report(half):
    results = pd.DataFrame(
        [(name, *row) for name in HALVES[half].split() for row in outcomes(name)],
        columns=["table", "measure", "kind", "given", "warned"],
    )
    for measure, rows in results.groupby("measure"):
        counts = rows.groupby(["kind", "given"]).warned.agg(
            lambda w: f"{w.sum()}/{len(w)}"
        )
        print(f"\n{half}: {measure}\n{counts.unstack().to_string()}")
    alarms = results[results.warned & (results.measure == "false alarms")]
    print(alarms.groupby(["kind", "table"]).size().to_string())


if __name__ == "__main__":
    for half in sys.argv[1:] or HALVES:
        report(half)
