"""Cutting all pairs into tiles, and testing a tile."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from ..._core.kinds import Kind
from ..._core.parallel import slices
from ..._core.typing import Array
from ..groups import row_patterns
from ..pvalues import chi_square_to_z
from .adjust import Adjustment
from .bootstrap import Bootstrap
from .closed_form import MAX_JOINT_CELLS, closed_form
from .products import Products, adjusted_products, block_products, pairwise_products
from .scores import CodedFeatures
from .tails import calibrate

RESULT = np.dtype(
    [
        ("a", np.int32),
        ("b", np.int32),
        ("n", np.int32),
        ("n_cohorts", np.int32),
        ("effect", np.float64),
        ("z", np.float64),
    ]
)
# Fewer features with the same gaps than this do not repay a matrix product.
_MIN_BLOCK = 32
# Nominal features are batched with others of about as many levels, to limit padding.
_LEVEL_CLASSES = (5, 10, 20, 40, 80)


@dataclass(frozen=True)
class Group:
    """Features of one kind. In an aligned group they also have the same gaps."""

    features: Array
    aligned: bool


Tile = tuple[Group, Group]


def _split(features: Array, most: float) -> list[Array]:
    return np.array_split(features, -(-len(features) // max(int(most), 1)))


def group_features(data: CodedFeatures, features: Array, cost: int = 1) -> list[Group]:
    """Groups small enough that a tile takes little memory and well under a second.

    `cost` is how many times a pair is gone over.
    """
    n_cohorts, n = len(data.bounds) - 1, data.codes.shape[1]
    block_size = min(384, 2**23 / n, np.sqrt(2**19 / n_cohorts))
    pairwise_size = min(np.sqrt(2**15 / n_cohorts), np.sqrt(2**25 / (n * cost)))
    groups = []
    for kind in np.unique(data.kinds[features]):
        members = features[data.kinds[features] == kind]
        if kind == Kind.nominal:
            classes = np.searchsorted(_LEVEL_CLASSES, data.n_levels[members])
            for same in (members[classes == c] for c in np.unique(classes)):
                width = data.width(same)
                memory = width * (
                    min(width, np.sqrt(MAX_JOINT_CELLS)) if n_cohorts > 1 else 1
                )
                groups += [
                    Group(f, False)
                    for f in _split(
                        same, min(pairwise_size, 1024 / memory / np.sqrt(n_cohorts))
                    )
                ]
            continue
        scattered = np.ones(len(members), bool)
        for same in row_patterns(data.codes[members] > 0) if cost == 1 else []:
            if len(same) >= min(_MIN_BLOCK, len(members)):
                groups += [Group(f, True) for f in _split(members[same], block_size)]
                scattered[same] = False
        if scattered.any():
            groups += [
                Group(f, False) for f in _split(members[scattered], pairwise_size)
            ]
    return groups


@dataclass(frozen=True)
class Tester:
    """Coded features, and how their pairs are tested."""

    data: CodedFeatures
    null: str
    min_samples: int
    bootstrap: Bootstrap | None
    adjustment: Adjustment | None

    def tiles(self, features: Array, target: int | None) -> list[Tile]:
        """Tiles that hold every pair of `features` once, or each with `target`."""
        cost = self.bootstrap.n_resamples if self.bootstrap else 1
        # Built-in statistics are resampled about this many times faster.
        cost = (
            max(cost // 64, 2)
            if self.bootstrap and not self.bootstrap.statistics
            else cost
        )
        groups = group_features(self.data, features, cost)
        if target is not None:
            (outcome,) = group_features(self.data, np.array([target]))
            return [(group, outcome) for group in groups]
        tiles = combinations_with_replacement(groups, 2)
        return [(a, b) for a, b in tiles if a is not b or len(a.features) > 1]

    def measure(self, tile: Tile, min_z: float = 0.0) -> tuple[Array, int]:
        """The results with |z| of at least `min_z`, and the number of testable pairs."""
        data, adjustment = self.data, self.adjustment
        rows, columns = sorted(
            (g.features for g in tile), key=lambda f: data.kinds[f[0]]
        )
        pairs = np.column_stack(
            [rows.repeat(len(columns)), np.tile(columns, len(rows))]
        )
        wanted = (pairs[:, 0] < pairs[:, 1]) | (rows is not columns)
        if tile[0].aligned and tile[1].aligned:
            products = block_products(data, rows, columns, adjustment)
            return self._test(pairs, products, wanted, min_z)
        pairs, size = pairs[wanted], len(pairs)
        if adjustment or self.null == "bootstrap":
            # These hold every pair's scores or draws at once.
            widths = data.width(rows), data.width(columns)
            draws = (
                self.bootstrap.n_resamples * len(data.bounds) if self.bootstrap else 0
            )
            size = 2**19 // (
                sum(widths) * data.bounds[-1] + widths[0] * widths[1] * draws
            )
        results, counts = zip(
            *(
                self._test(part, self._products(part), np.ones(len(part), bool), min_z)
                for part in (pairs[span] for span in slices(len(pairs), size))
            ),
            strict=True,
        )
        return np.concatenate(results), sum(counts)

    def _products(self, pairs: Array) -> Products:
        if self.adjustment:
            return adjusted_products(self.data, pairs, self.adjustment)
        return pairwise_products(self.data, pairs)

    def _test(
        self, pairs: Array, products: Products, wanted: Array, min_z: float
    ) -> tuple[Array, int]:
        data, bootstrap = self.data, self.bootstrap
        kinds = tuple(data.kinds[pairs[0]])
        tests = closed_form(products, Kind.nominal in kinds)
        n = np.broadcast_to(products.n_samples, products.cross.shape[3:]).ravel()
        tests.statistic[(n < self.min_samples) | ~wanted] = np.nan

        if bootstrap and bootstrap.replaces(*kinds):
            z = np.full(len(pairs), np.nan)
            for pair in np.flatnonzero(tests.statistic >= 0):
                z[pair] = bootstrap.custom_z(data, *pairs[pair])
        elif bootstrap and self.null == "bootstrap":
            z = bootstrap.z(data, pairs, products, self.adjustment)
            z[np.isnan(tests.statistic)] = np.nan
        else:
            if self.null == "auto":
                rank_sum = kinds == (Kind.numeric, Kind.binary)
                calibrate(data, pairs, products, tests, rank_sum, self.adjustment)
            z = chi_square_to_z(tests.statistic, tests.df)

        kept = np.flatnonzero(z >= min_z)
        a, b = pairs[kept, 0], pairs[kept, 1]
        result = np.empty(len(kept), RESULT)
        result["a"], result["b"] = np.minimum(a, b), np.maximum(a, b)
        result["n"], result["n_cohorts"] = n[kept], tests.n_cohorts[kept]
        result["effect"] = np.clip(tests.effect[kept], -1, 1)
        result["z"] = np.copysign(z[kept], result["effect"])
        return result, int(np.count_nonzero(z >= 0))
