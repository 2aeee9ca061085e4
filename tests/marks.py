"""Marks that tests share."""

import pytest

# For tests whose arrays have no cohorts to lose.
one_cohort = pytest.mark.filterwarnings("ignore::skhetero.CohortWarning")
