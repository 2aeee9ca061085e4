"""How near the main kernels come to this machine's limits, on one thread.

Usage: python -m tests.benchmarks.ceilings
"""

import numpy as np

import skhetero
from skhetero._core.jit import kernel
from skhetero._core.parallel import one_blas_thread
from skhetero._stats.bits import popcount
from skhetero.datasets import make_epistasis
from tests.benchmarks.harness import best_time, with_gaps


@kernel
def count_shared(words, repeats):
    total = 0
    for repeat in range(repeats):
        mask = words[repeat & 1023]
        for i in range(len(words)):
            total += popcount(words[i] & mask)
    return total


def rate(amount, work):
    return amount / best_time(work)[1] / 1e9


def rows(rng):
    square, long = rng.normal(size=(2000, 2000)), rng.normal(size=(1000, 20_000))
    spare, words = np.empty_like(long), rng.integers(2**63, size=2048, dtype=np.uint64)
    product = rate(2 * 2000**3, lambda: square @ square)
    copy = rate(long.size, lambda: np.copyto(spare, long))
    sort = rate(long.size, lambda: np.sort(long, axis=1))
    bits = rate(2048 * 10**5, lambda: count_shared(words, 10**5))

    tall, associator = rng.normal(size=(5000, 4000)), skhetero.BUFAMAssociator()
    ours = rate(5000 * 4000**2, lambda: associator.fit(tall))
    yield "all pairs, 5,000 x 4,000", ours, "flop", product, "a matrix product"
    gappy = with_gaps(tall[:3000, :1000], rng)
    ours = rate(3000 * 1000**2 / 2, lambda: associator.fit(gappy))
    yield "all pairs, scattered gaps", ours, "pairs of values", copy, "copying memory"
    normalizer = skhetero.HousekeepingRankNormalizer(n_variable_genes=None)
    ours = rate(long.size, lambda: normalizer.fit_transform(long))
    yield "rank normalising, 1,000 x 20,000", ours, "values", sort, "numpy's sort"
    X, y = make_epistasis(2000, 5000, random_state=0, return_X_y=True)
    # Four cells of each pair's nine are counted, on 32 words of samples.
    ours = rate(4 * 32 * 5000**2 / 2, lambda: skhetero.MDRClassifier(cv=None).fit(X, y))
    yield "MDR, 2,000 x 5,000", ours, "words", bits, "AND and popcount in cache"


if __name__ == "__main__":
    print("| whole call | billions a second | limit | share |\n|---|---|---|---|")
    with one_blas_thread():
        for title, ours, unit, limit, source in rows(np.random.default_rng(0)):
            print(
                f"| {title} | {ours:.3g} {unit} | {limit:.3g}, {source} | {ours / limit:.0%} |"
            )
