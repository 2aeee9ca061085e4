"""Linear permutation statistics of pairs of features (Strasser and Weber 1999).

`scores` scores each side of a pair among the samples that have both, within
cohorts, and `adjust` takes covariates out. `products` sums their cross-products,
`closed_form` turns those into tests, and `tails` or `bootstrap` replaces the limiting
distribution. `tiles` cuts the work up and runs these steps.
"""
