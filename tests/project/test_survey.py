"""The benchmark survey leaves nothing out, and its arithmetic is right."""

import numpy as np
import pytest

from tests.benchmarks.survey import CASES, measure, public_names, report
from tests.benchmarks.survey.cases import SIZES, Case, Step, Variant
from tests.estimators import CLASSES


def test_every_estimator_function_and_reader_has_a_case():
    names = public_names()
    assert names >= {*CLASSES, "read_gmt", "gsea", "merge_views", "make_cohorts"}
    assert sorted(names - set(CASES)) == []


def test_ratio_and_growth_of_calls_of_known_cost(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(measure.time, "process_time", lambda: clock[0])

    def spend(seconds):
        clock[0] += seconds

    def steps(variant):
        n, p = variant.shape(1, 1)
        yield Step("fit", lambda: spend(3 * n * p * p), lambda: spend(n * p), True)

    rows = measure.measure(Case(steps, "data", "plain", [Variant(s) for s in SIZES]))
    assert rows["ratio"].tolist() == [3, 3, 30]
    assert rows["ours_growth"].tolist()[1:] == [10, 100]
    assert "| 30 (fit, 10x columns; 300,000 ms) |  | 100 (" in report.summary(
        {"f": rows}
    )


def test_peak_memory_counts_what_is_freed_again():
    assert measure.megabytes(lambda: np.ones(10**6).sum()) == pytest.approx(8, abs=0.1)
