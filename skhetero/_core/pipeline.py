"""A Pipeline that keeps the table whole."""

from typing import Any

from sklearn import pipeline


def make_pipeline(*steps: Any, **options: Any) -> pipeline.Pipeline:
    """Make a scikit-learn `Pipeline` whose steps all hand on pandas frames.

    scikit-learn's transformers otherwise give bare arrays, which lose the names,
    cohorts, patients and views.

    Parameters
    ----------
    *steps : estimators
        Their output is set to pandas, in place.
    **options
        As for `sklearn.pipeline.make_pipeline`, such as `memory` and `verbose`.

    Returns
    -------
    pipeline : Pipeline

    Examples
    --------
    >>> from sklearn.impute import SimpleImputer
    >>> from skhetero import CohortScaler, make_pipeline
    >>> from skhetero.datasets import load_breast_cohorts
    >>> X = load_breast_cohorts().data[["ESR1", "GATA3"]]
    >>> make_pipeline(SimpleImputer(), CohortScaler()).fit(X)[-1].cohorts_.tolist()
    ['gse1992', 'gse3143', 'gse4335']
    """
    return pipeline.make_pipeline(*steps, **options).set_output(transform="pandas")
