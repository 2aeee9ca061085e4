"""The table and the estimator bases, with parallel work and compiling."""
