"""What a fit's information comes in, and how a contrast's variance falls as more is added."""

from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import NamedTuple, Self

import numpy as np

from samplesize_power._types import Array, Floats, Integers, Mask, Positions
from samplesize_power.dependence.base import Dependence
from samplesize_power.dependence.estimands import Coefficient
from samplesize_power.dependence.sampling import Function, Line, SamplingCurve, mean_curve
from samplesize_power.pilots.contrast import Contrast, Variance
from samplesize_power.pilots.fitted import Fit
from samplesize_power.pilots.scoring import is_binomial
from samplesize_power.solving.elementwise import clip

#: The degrees of freedom that the model's variance counts for, beside a sandwich that is smaller.
_PRIOR_DF = 20
#: A planned study's variance has at least so many degrees of freedom, unless the pilot's has fewer.
LEAST_DF = 2
#: So many columns, each zero in all but this share of the rows, are the effects of small groups.
_MANY_GROUPS, _SMALL_SHARE = 7, 0.15
#: With fewer trials for each fixed effect, a logit's coefficients are too large by over 10%.
_TRIALS_A_GROUP = 10


@dataclass(frozen=True)
class Scaling:
    """A contrast's sampling curve, with all else that a plan takes from the fit.

    Attributes
    ----------
    log_se : float or None
        The standard error of the log of the variance, besides any that the curve has.
    notes, sampling, limit
        In words: the unit, how rows are related, and why a goal may be out of reach.
    dependence : Dependence or None
        That which the curve allows for.
    shrinkage : float
        A factor on the variance for power, where few units carry the sandwich.
    event_rate, period_rows : float or None
        The events in a row, and the rows in a period, where a plan counts those.
    estimand : Coefficient or None
        The term, if its regressor's future is known.
    """

    curve: SamplingCurve
    log_se: float | None
    notes: tuple[str, ...] = ()
    sampling: str = "The rows are independent."
    limit: str = ""
    dependence: Dependence | None = None
    shrinkage: float = 1.0
    event_rate: float | None = None
    period_rows: float | None = None
    estimand: Coefficient | None = None

    def noting(self, note: str) -> Self:
        """Add a sentence to the notes."""
        return replace(self, notes=(*self.notes, note))

    def with_dependence(self, dependence: Dependence, of_mean: SamplingCurve | None = None) -> Self:
        """Let the units depend on each other as the values of a mean do, along its curve."""
        own, of_mean = self.curve, of_mean or mean_curve(dependence)
        curve = replace(
            of_mean,
            std=own.std,
            textbook=own.textbook,
            factors={**own.factors, **of_mean.factors},
            df=of_mean.df or (own.df and partial(_at_effective, own.df, of_mean.inflation)),
            least=max(own.least, of_mean.least),
            cluster_size=own.cluster_size or of_mean.cluster_size,
            pilot_nobs=own.pilot_nobs,
        )
        return replace(self, curve=curve, dependence=dependence)


def _at_effective(df: Function, inflation: Function, nobs: Floats, series: Positions) -> Floats:
    return df(nobs / inflation(nobs, series), series)


def independent_units(
    contrast: Contrast,
    variance: Variance,
    n_params: float,
    size: float = 1.0,
    floor: float = 0.0,
) -> SamplingCurve:
    """Return the curve along which more units like the pilot's are added.

    Parameters
    ----------
    n_params : float
        The coefficients that take a unit's information each, in a study of any size.
    size : float
        The rows in a unit.
    floor : float
        The part of the variance that does not shrink.
    """
    nobs, spent = contrast.fit.nobs, n_params * size
    if np.isnan(variance.value):
        raise ValueError(
            f"The fit gives {contrast.name!r} no positive variance, so there is nothing to plan "
            "from. Fit a simpler model."
        )
    lost = size * _chance_loss(contrast, n_params, nobs / size)
    to_slopes = (nobs - lost) * (1 - contrast.huber_factor**-2)
    unit = (variance.value - floor) * (nobs - lost - to_slopes)
    sandwich = np.nan_to_num(variance.value / contrast.fitted_variance, nan=1.0)
    information: Function = partial(_information, lost + to_slopes, floor / unit)
    df: Function | None = growing_df(variance.df, nobs, spent)
    share = LEAST_DF / variance.df
    if contrast.fit.kind == "QuantReg":
        window = _Window(nobs, spent, variance.df, lost, to_slopes, floor / unit)
        information, df, share = window.information, window.df, share**1.5
    return SamplingCurve(
        np.sqrt(unit / sandwich),
        information,
        factors={"sandwich variance": Line(sandwich)},
        df=df,
        least=min(spent + max(size, (nobs - spent) * share), nobs),
        pilot_nobs=nobs,
    )


def _information(lost: Floats, floor: float, nobs: Floats, series: Positions) -> Floats:
    return 1 / (floor + 1 / clip(nobs - lost, 1e-300, inf))


def growing_df(df: float, nobs: float, spent: float) -> Line | None:
    """Return degrees of freedom that go as the rows beyond those `spent`; None for a z test."""
    slope = df / max(nobs - spent, 1)
    return None if df == inf else Line(df - slope * nobs, slope, 1.0)


class _Window(NamedTuple):
    """What a quantile pays for its density, whose window narrows as the cube root of the size."""

    own: float  # the pilot's size
    spent: float
    own_df: float
    lost: float
    to_density: float  # the rows that the pilot loses to it
    floor: float

    def information(self, nobs: Floats, series: Positions) -> Floats:
        """Return the rows' worth."""
        lost = self.lost + self.to_density * np.cbrt(nobs / self.own)
        return _information(lost, self.floor, nobs, series)

    def df(self, nobs: Floats, series: Positions) -> Floats:
        """Return the degrees of freedom, which go as the rows in the window."""
        growth = clip(nobs - self.spent, 1.0, inf) / max(self.own - self.spent, 1)
        return clip(self.own_df * growth ** (2 / 3), 1.0, inf)


def shrinkage(variance: Variance, model: float) -> float:
    """Return the factor that draws a sandwich up toward the variance under the model."""
    return 1 + np.fmax(model / variance.value - 1, 0) * _PRIOR_DF / (variance.df + _PRIOR_DF)


def own_variance(contrast: Contrast) -> Variance:
    """Return the variance that the fit reports, as if it were known."""
    return Variance(contrast.fitted_variance, inf, None)


def by_rows(
    contrast: Contrast, order: Integers | None = None, variance: Variance | None = None
) -> Scaling:
    """Return the scaling of independent rows, by default from their sandwich.

    `order` sorts the rows by any times that they have.
    """
    fit, factor = contrast.fit, 1.0
    if variance is None and fit.residual is not None:
        variance = contrast.sandwich()
        model = contrast.pooled_variance() if fit.influence is None else contrast.fitted_variance
        factor = shrinkage(variance, model)
    variance, groups = variance or own_variance(contrast), _group_effects(contrast, order)
    # Where each group brings an effect of its own, a row brings less than a degree of freedom.
    n_params, size = contrast.rank - groups.sum(), fit.nobs / (fit.nobs - groups.sum())
    curve, notes = independent_units(contrast, variance, n_params, size), [_unit_note(fit)]
    if groups.any():
        curve = replace(curve, cluster_size=_group_size(fit.exog[:, groups]))
        notes.append(
            f"The {groups.sum():,} fixed effects grow with the rows: more data are more groups "
            "like the pilot's, not larger ones."
        )
    return Scaling(curve, variance.log_se, tuple(notes), shrinkage=factor)


def has_shares(fit: Fit) -> bool:
    """Tell whether each row holds the share of successes among its `freq_weights` trials."""
    if not is_binomial(fit.family) or np.any(fit.prior != fit.repeats):
        return False
    return bool((fit.results.model.endog % 1).any())


def by_trials(contrast: Contrast) -> Scaling:
    """Return the scaling of shares, whose residuals do not show how single trials vary."""
    curve = independent_units(contrast, Variance(contrast.squares, inf, None), contrast.rank)
    note = (
        "The unit is the trial: nobs is the sum of the freq_weights. The margin is that of the "
        "model's own covariance, since a robust one takes each share for so many equal outcomes."
    )
    # The variance goes as one over the count of the rarer outcome.
    successes = np.sum(contrast.fit.prior * contrast.fit.mean)
    log_se = min(successes, contrast.fit.nobs - successes) ** -0.5
    return Scaling(curve, log_se, (note,), "The trials are independent, within each row too.")


def by_events(contrast: Contrast, clustered: Scaling | None) -> Scaling:
    """Return the scaling of a Cox model, whose information lies in its events."""
    model, own = contrast.fit.results.model, contrast.unexplained
    events, rate = model.status.sum(), model.status.mean()
    if contrast.fitted_variance * events * own.var() > 1e3:
        raise ValueError(
            f"{contrast.name!r} separates the pilot's events, as a group with none does, so it has "
            "no estimate to plan from. Use LogRankPower."
        )
    # The other coefficients cost events, and so does each stratum's baseline.
    n_params = contrast.rank + (0 if model.strata is None else len(np.unique(model.strata)) - 1)
    curve = independent_units(contrast, own_variance(contrast), n_params, 1 / rate)
    scaling, kurtosis = clustered or Scaling(curve, None), np.mean(own**4) / own.var() ** 2
    log_se = max(np.sqrt((kurtosis - rate) / events), scaling.log_se or 0.0)
    return replace(scaling, log_se=log_se, event_rate=rate).noting(
        f"The information lies in the events, which {rate:.1%} of the rows have under the pilot's "
        "follow-up. With another follow-up, go by n_events."
    )


def _unit_note(fit: Fit) -> str:
    if fit.repeats is not None:
        return "The unit is the observation: nobs is the sum of the freq_weights."
    if is_binomial(fit.family) and (trials := np.mean(fit.prior)) > 1:
        return f"The unit is the row, with {trials:.3g} trials on average, as in the pilot."
    return "The unit is the complete row, and further rows are like the pilot's."


def _group_effects(contrast: Contrast, order: Integers | None) -> Mask:
    """Return which columns are fixed effects, of which a larger study has more."""
    fit, nobs = contrast.fit, len(contrast.fit.exog)
    none = np.zeros(fit.exog.shape[1], bool)
    if len(none) <= _MANY_GROUPS or fit.repeats is not None:
        return none
    present = fit.exog != 0 if order is None else (fit.exog != 0)[order]
    counts = present.sum(axis=0)
    small = (counts > 0) & (counts <= _SMALL_SHARE * nobs) & (contrast.vector == 0)
    if order is not None:
        # Seasonal dummies recur, so only those of one unbroken stretch grow with the record.
        small &= nobs - present[::-1].argmax(axis=0) - present.argmax(axis=0) == counts
    if small.sum() < _MANY_GROUPS:
        return none
    # A few large and uneven categories, such as regions, are all there in a study of any size.
    if counts[small].mean() > small.sum() and not _group_size(fit.exog[:, small]):
        return none
    # A term that concerns one of the groups, or the base level, gains only from larger groups.
    regressor = contrast.regressor if order is None else contrast.regressor[order]
    if not np.ptp(regressor) or not present[regressor != 0][:, small].any():
        return none
    trials = np.broadcast_to(fit.prior, nobs).sum()
    if is_binomial(fit.family) and trials < _TRIALS_A_GROUP * small.sum():
        raise ValueError(
            f"With {small.sum():,} fixed effects for {trials:,.0f} trials, the coefficients of a "
            "binary model are biased at any size. Use GEE, or ConditionalLogit with SimulatedPower."
        )
    return small


def _group_size(dummies: Array) -> float | None:
    """Return the size of the groups, if they are of one size and all rows belong to one."""
    counts = np.count_nonzero(dummies, axis=0)
    whole = not np.ptp(counts) and len(dummies) - counts.sum() in (0, counts[0])
    return float(counts[0]) if whole else None


def _chance_loss(contrast: Contrast, n_params: float, n_units: float) -> float:
    """Return the number of units that fitting the other coefficients costs.

    Each other regressor that is drawn at random explains some of the term's by chance, which costs
    one unit. In a balanced design none does, so the pilot's other columns explain less than that.
    """
    regressor, own = contrast.regressor, contrast.unexplained
    if not np.ptp(regressor):
        return n_params - 1
    explained = 1 - (own @ own) / (len(own) * regressor.var())
    return max(n_params - 1, 0) * float(np.clip(n_units * explained, 0, 1))
