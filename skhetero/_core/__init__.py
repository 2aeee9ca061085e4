"""What every estimator stands on: tables, cohorts, types, ranks, parallel work."""
