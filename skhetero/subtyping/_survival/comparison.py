"""Survival between subtypes, or between treatments within subtypes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..._core.checks import check_number, examples, warn
from ..._core.cohorts import cohort_columns, find_cohorts, warn_of_patients
from ..._core.frames import to_pandas
from ..._core.names import as_list
from ..._core.survival import read_survival
from ..._core.typing import Array, TableLike
from ..._stats.groups import indicators
from ..._stats.linear import whiten
from ..._stats.pvalues import z_to_pvalue
from ..._stats.risk_sets import sum_at_risk
from .arms import Arms, column_of, read_arms, read_covariates
from .cox import Cox, Sample, fit_cox


@dataclass(frozen=True)
class SurvivalComparison:
    """The result of `compare_survival`.

    Attributes
    ----------
    hazard_ratios : DataFrame
        One row for each group, or each (group, treatment), but the reference. `n`
        and `events` count the patients in the model. `crude` is the hazard ratio,
        with `crude_lower`, `crude_upper` and `crude_pvalue`. With covariates, the
        same follow for `adjusted`, and `n_adjusted`. A small `ph_pvalue` says that
        the last of these ratios changes with time, and is only an average.
    logrank_pvalue : float
        Of the groups, stratified by cohort; or of the treatments, stratified by
        cohort and group. It is not adjusted for covariates.
    interaction_pvalue : float
        The likelihood-ratio test that the treatment's hazard ratio differs between
        groups, adjusted for any covariates. NaN without a treatment.
    curves : DataFrame
        Kaplan-Meier curves of the pooled cohorts. For each arm and `time`:
        `survival`, `lower`, `upper`, `at_risk`, `events` and `censored`.
    arms : DataFrame
        For each arm: `n`, `events` and `median` survival (inf if not reached).
    reference : object
        The group or treatment that the others are compared with.
    time : str
        The name of the time column.
    """

    hazard_ratios: pd.DataFrame
    logrank_pvalue: float
    interaction_pvalue: float
    curves: pd.DataFrame = field(repr=False)
    arms: pd.DataFrame = field(repr=False)
    reference: Any
    time: Hashable = field(repr=False)


def _logrank_pvalue(sample: Sample, arm: Array, strata: Array) -> float:
    """The stratified test. lifelines has none, and arms may be absent from a stratum."""
    # statsmodels' survdiff fails or miscounts df if arms never meet, and p < 1e-16 is 0.
    members = indicators(arm).T
    excess, covariance = np.zeros(len(members)), np.zeros((len(members),) * 2)
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        rows = rows[np.argsort(sample.time[rows])]
        # One arm alone adds only rounding, which would pass for a test.
        if (arm[rows] == arm[rows[0]]).all():
            continue
        starts = np.unique(sample.time[rows], return_index=True)[1]
        at_risk = sum_at_risk(members[:, rows], starts)
        n, events = at_risk.sum(axis=0), np.add.reduceat(sample.event[rows], starts)
        shares, weight = at_risk / n, events * (n - events) / np.maximum(n - 1, 1)
        excess += members[:, rows] @ sample.event[rows] - shares @ events
        covariance += np.diag(shares @ weight) - (shares * weight) @ shares.T
    white, (df,) = whiten(covariance[None], excess[None])
    return float(special.chdtrc(df, np.square(white).sum())) if df else np.nan


def _fit_arms(sample: Sample, n_arms: int) -> Cox:
    """The last factor's levels against its first, adjusted for all else."""
    sample = sample.without_eventless_levels()
    interest = indicators(sample.factors[:, -1], np.arange(1, n_arms))
    return fit_cox(sample, interest, sample.factors[:, :-1])


def _ratios(
    crude: Sample, adjusted: Sample | None, n_arms: int, confidence: float
) -> pd.DataFrame:
    columns: dict[str, Any] = {"n": len(crude.time), "events": int(crude.event.sum())}
    reach = special.ndtri(0.5 + confidence / 2)
    for name, sample in {"crude": crude, "adjusted": adjusted}.items():
        if sample is not None:
            fit = _fit_arms(sample, n_arms)
            columns |= {
                name: np.exp(fit.coefficients),
                f"{name}_lower": np.exp(fit.coefficients - reach * fit.errors),
                f"{name}_upper": np.exp(fit.coefficients + reach * fit.errors),
                f"{name}_pvalue": z_to_pvalue(fit.coefficients / fit.errors),
            }
    if adjusted is not None:
        columns["n_adjusted"] = len(adjusted.time)
    return pd.DataFrame(columns | {"ph_pvalue": fit.ph_pvalues})


def _interaction_pvalue(sample: Sample) -> float:
    """The last two factors are the group and the treatment."""
    sample = sample.without_eventless_levels()
    cells = np.unique(sample.factors[:, -2:], axis=0, return_inverse=True)[1].ravel()
    joint = replace(sample, factors=np.column_stack([sample.factors[:, :-2], cells]))
    apart, together = (
        fit_cox(s, np.empty((len(s.time), 0)), s.factors) for s in (sample, joint)
    )
    df = together.n_terms - apart.n_terms
    gain = np.maximum(2 * (together.log_likelihood - apart.log_likelihood), 0)
    return float(special.chdtrc(df, gain)) if df > 0 else np.nan


def _median(curve: pd.DataFrame) -> float:
    """Where the curve reaches a half; the middle of the step, if it rests there."""
    reached, passed = (
        curve.index[curve["survival"] < 0.5 + slack] for slack in (1e-9, -1e-9)
    )
    if not len(reached):
        return np.inf
    return float(reached[0] + passed[0]) / 2 if len(passed) else float(reached[0])


def _kaplan_meier(
    sample: Sample, confidence: float
) -> tuple[pd.DataFrame, list[float]]:
    from lifelines import KaplanMeierFitter

    fitted = KaplanMeierFitter(alpha=1 - confidence).fit(sample.time, sample.event)
    parts = (fitted.survival_function_, fitted.confidence_interval_)
    counts = fitted.event_table[["at_risk", "observed", "censored"]].astype(int)
    curve = pd.concat([*parts, counts], axis=1).rename_axis("time")
    curve.columns = ["survival", "lower", "upper", "at_risk", "events", "censored"]
    return curve, [len(sample.time), int(sample.event.sum()), _median(curve)]


def _check_arms(factors: list[Arms], codes: Array) -> None:
    """Raise unless there are two arms or more, and every one has patients."""
    compared = factors[-1]
    if len(compared.levels) < 2:
        raise ValueError(
            f"Every patient has {compared.name!r} = {compared.levels[0]!r}, so the other "
            "arm is empty and there is nothing to compare."
        )
    counts = np.zeros([len(factor.levels) for factor in factors], int)
    np.add.at(counts, tuple(codes.T.astype(int)), 1)
    empty = [
        " and ".join(
            f"{f.name!r} = {f.levels[i]!r}" for f, i in zip(factors, cell, strict=True)
        )
        for cell in np.argwhere(counts == 0)
    ]
    if empty:
        raise ValueError(
            f"An arm is empty: no patient with a known time and event has "
            f"{'; nor '.join(empty[:5])}. Leave that level out, or merge it with another."
        )


def compare_survival(
    table: TableLike,
    *,
    time: Hashable,
    event: Hashable,
    group: Any,
    treatment: Any = None,
    covariates: Sequence[Hashable] | None = None,
    cohort: Hashable = "auto",
    reference: Any = None,
    confidence: float = 0.95,
) -> SurvivalComparison:
    """Compare survival between groups, or between treatments within each group.

    Tests and Cox models are stratified by cohort. Patients who lack the time, event,
    group or treatment are left out, and those who lack a covariate are left out of
    the adjusted models. Treatments that were not randomised stay confounded by
    whatever the covariates miss.

    Parameters
    ----------
    table : DataFrame
    time : str
        The column of follow-up times.
    event : str
        The column of events: True or False, 1 or 0, yes or no, dead or alive (also
        deceased, died, living or censored), or of the form "1:DECEASED".
    group : str or array-like
        A column, or a label for each row, such as a subtyper's `labels_`. A Series
        is matched by its index.
    treatment : str or array-like, default=None
        If given, its levels are compared within each group, in a model for each.
    covariates : list of str, default=None
        Numbers enter the models as they are, and other columns as indicators.
    cohort : str, int or None, default="auto"
        The index level or column that holds the cohorts. None pools.
    reference : object, default=None
        The level of `treatment`, or else of `group`, that the others are compared
        with. By default the lowest, such as 0 or "No".
    confidence : float, default=0.95

    Returns
    -------
    comparison : SurvivalComparison

    Examples
    --------
    >>> from skhetero.datasets import load_rotterdam_gbsg
    >>> from skhetero.subtyping import compare_survival
    >>> result = compare_survival(
    ...     load_rotterdam_gbsg().data, time="rfs_days", event="rfs_event",
    ...     group="hormone_therapy", covariates=["age", "size", "grade", "nodes"])
    >>> result.hazard_ratios[["crude", "adjusted"]].round(2).to_numpy().tolist()
    [[1.08, 0.86]]
    """
    check_number("confidence", confidence, 0, 0.9999, strict=True)
    table = to_pandas(table, what="table")
    times, events = column_of(table, time, "time"), column_of(table, event, "event")
    given = {"group": group} | ({} if treatment is None else {"treatment": treatment})
    factors = [
        read_arms(
            column_of(table, key, name),
            name,
            reference if name == [*given][-1] else None,
        )
        for name, key in given.items()
    ]
    adjusters = [column_of(table, key, "covariates") for key in as_list(covariates)]
    # Labels such as `table["age"] > 50` inherit a column's name, and are not that column.
    derived = {
        f.name for f, key in zip(factors, given.values(), strict=True) if np.ndim(key)
    }
    roles = [c.name for c in (times, events, *factors)]
    roles += [c.name for c in adjusters if c.name not in derived]
    if repeated := {name for name in roles if roles.count(name) > 1}:
        raise ValueError(
            f"{examples(repeated)} is given twice among time, event, group, treatment "
            "and covariates. Each column can have one role."
        )
    codes = np.column_stack([factor.codes for factor in factors])
    outcome = read_survival(times, events)
    aside = cohort_columns(table, cohort)
    cohorts = find_cohorts(table, cohort, aside, declared=roles)
    warn_of_patients(table, cohorts)
    strata = cohorts.codes
    known = ~np.isnan(outcome[0] + codes.sum(axis=1))
    if np.isnan(outcome[0]).all():
        raise ValueError(
            f"No patient has both a time ({times.name!r}) and an event ({events.name!r})."
        )
    crude = Sample(*outcome, strata, codes, codes[:, :0]).take(known)
    _check_arms(factors, crude.factors)
    if not crude.event.any():
        raise ValueError(f"No patient has an event in column {events.name!r}.")
    adjusted = None
    if adjusters:
        levels, numbers = read_covariates(pd.concat(adjusters, axis=1))
        known &= ~np.isnan(np.hstack([levels, numbers])).any(axis=1)
        if not known.any():
            raise ValueError(
                f"No patient has all of the covariates {examples(c.name for c in adjusters)}."
            )
        adjusted = Sample(*outcome, strata, np.hstack([levels, codes]), numbers).take(
            known
        )
    return _compare(crude, adjusted, factors, confidence, times.name)


def _compare(
    crude: Sample,
    adjusted: Sample | None,
    factors: list[Arms],
    confidence: float,
    time: Hashable,
) -> SurvivalComparison:
    compared, strata, interaction = factors[-1], crude.strata, np.nan
    n_arms, names = len(compared.levels), [factor.name for factor in factors]
    if len(factors) == 1:
        ratios = _ratios(crude, adjusted, n_arms, confidence)
        ratios.index = pd.Index(compared.levels[1:], name=compared.name)
    else:
        groups, parts = factors[0].levels, []
        for g in range(len(groups)):
            own = crude.take(crude.factors[:, 0] == g)
            complete = adjusted and adjusted.take(adjusted.factors[:, -2] == g)
            logrank = _logrank_pvalue(own, own.factors[:, 1], own.strata)
            parts.append(
                _ratios(own, complete, n_arms, confidence).assign(
                    logrank_pvalue=logrank
                )
            )
        ratios = pd.concat(parts)
        ratios.index = pd.MultiIndex.from_product(
            [groups, compared.levels[1:]], names=names
        )
        strata = strata * len(groups) + crude.factors[:, 0]
        interaction = _interaction_pvalue(adjusted or crude)
    unknown = ratios.filter(["crude", "adjusted"]).isna().any(axis=1)
    if unknown.any():
        warn(
            f"A hazard ratio cannot be estimated for {examples(ratios.index[unknown])}: "
            "an arm has no events or too few, or cohorts or covariates coincide with it. "
            "To compare cohorts themselves, pass cohort=None."
        )
    arms = pd.MultiIndex.from_product(
        [factor.levels for factor in factors], names=names
    )
    index = arms if len(factors) > 1 else arms.get_level_values(0)
    curves, summaries = zip(
        *(
            _kaplan_meier(crude.take((crude.factors == cell).all(axis=1)), confidence)
            for cell in np.ndindex(*(len(factor.levels) for factor in factors))
        ),
        strict=True,
    )
    return SurvivalComparison(
        ratios,
        _logrank_pvalue(crude, crude.factors[:, -1], strata),
        interaction,
        pd.concat(curves, keys=index, names=names),
        pd.DataFrame(summaries, index, ["n", "events", "median"]),
        compared.levels[0],
        time,
    )
