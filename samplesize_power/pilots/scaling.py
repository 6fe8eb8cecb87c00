"""What a fit's information comes in, and how a contrast's variance falls as more is added."""

from dataclasses import dataclass, field, replace
from functools import partial
from math import inf

import numpy as np

from samplesize_power._types import Array, Floats, Integers, Mask, Positions
from samplesize_power.dependence.base import Dependence
from samplesize_power.dependence.estimate import Estimate
from samplesize_power.dependence.sampling import Line, SamplingCurve, mean_curve
from samplesize_power.dependence.sandwich import log_variance_se
from samplesize_power.pilots.contrast import Contrast, has_trials
from samplesize_power.solving.elementwise import clip

#: A fitted variance that is too low by this factor turns a power of 0.8 into 0.76.
TOLERATED = 1.1
#: So many columns, each zero in all but this share of the rows, are the effects of small groups.
_MANY_GROUPS, _SMALL_SHARE = 7, 0.15
#: With fewer trials for each fixed effect, a logit's coefficients are too large by over 10%.
_TRIALS_A_GROUP = 10


@dataclass
class Scaling:
    """The sampling of a contrast in the pilot, and the rule that carries it to other sizes.

    Attributes
    ----------
    nobs, variance, df : float
        The pilot's size, and the contrast's variance and degrees of freedom at that size.
    log_se : float or None
        The standard error of the log of `variance`.
    least : float
        The smallest size to plan.
    df_a_row, most_df : float
        The degrees of freedom that a further row brings, and their limit.
    lost : float
        The rows that fitting the other coefficients costs at any size.
    floor : float
        The part of `variance` that does not shrink.
    excess : float
        The variance that the user's covariance will report, over the true one.
    reported : float or None
        The variance that the fit reports, where the plan overrules it.
    curve : SamplingCurve or None
        The rule in place of all those, for a regressor that is fixed in time.
    cluster_size : float or None
        The mean number of rows in the units of which a plan is made.
    per_row : dict
        Further figures of a plan that are proportional to its size.
    dependence : Dependence or None
        The dependence that `variance` leaves out, as the user gave it.
    memory : Estimate or None
        That of the pilot's own influence values, in place of it, with one value a row or cluster.
    notes, sampling, limit
        In words: the unit and the analysis, how rows are related, and why a goal may be out of
        reach.
    """

    nobs: float
    variance: float
    df: float
    log_se: float | None
    least: float
    df_a_row: float = 1.0
    most_df: float = inf
    lost: float = 0.0
    floor: float = 0.0
    excess: float = 1.0
    reported: float | None = None
    curve: SamplingCurve | None = None
    cluster_size: float | None = None
    per_row: dict[str, float] = field(default_factory=dict)
    dependence: Dependence | None = None
    memory: Estimate | None = None
    notes: list[str] = field(default_factory=list)
    sampling: str = "The rows are independent."
    limit: str = ""

    def sampling_curve(self) -> SamplingCurve:
        """Return the variance, and all else that a plan needs, at every size."""
        if self.curve is not None:
            return self.curve
        curve = SamplingCurve() if self.dependence is None else mean_curve(self.dependence)
        if self.memory is not None:
            curve = mean_curve(self.memory, own_units=True)
            curve = curve.in_rows(self.nobs / self.memory.nobs[0])
        unit = (self.variance - self.floor) * (self.nobs - self.lost)
        sandwich = 1.0 if self.reported is None else self.variance / self.reported
        return replace(
            curve,
            std=np.sqrt(unit / sandwich),
            textbook=partial(_information, self.lost, self.floor / unit),
            factors={"sandwich variance": Line(sandwich), **curve.factors},
            df=curve.df or self.own_df(),
            least=max(self.least, curve.least),
            cluster_size=self.cluster_size or curve.cluster_size,
            pilot_nobs=self.nobs,
        )

    def own_df(self) -> Line | None:
        """Return the degrees of freedom of the fit's own test, or None for a z test."""
        if self.df == inf:
            return None
        return Line(self.df - self.df_a_row * self.nobs, self.df_a_row, 1.0, self.most_df)

    def adopt(self, contrast: Contrast, has_groups: bool = False, leeway: float = 1.0) -> bool:
        """Take the fitted variance in place of our own, unless it is too small. Say if it was."""
        fitted, name = contrast.fitted_variance, f"the fit's {contrast.fit.covariance} covariance"
        if self.variance > TOLERATED * leeway * fitted:
            self.notes.append(
                f"The pilot shows {self.variance / fitted:.3g} times the variance of {name}, and "
                "the plan takes the larger. The final analysis needs a covariance that shows it."
            )
            self.reported = fitted
            return False
        if has_groups and fitted > TOLERATED * self.variance:
            self.excess = fitted / self.variance
            name += f", which with these fixed effects is {self.excess:.3g} times the true one"
        else:
            self.variance = fitted
        self.notes.append(f"The analysis is a Wald test with {name}.")
        return True


def _information(lost: float, floor: float, nobs: Floats, series: Positions) -> Floats:
    return 1 / (floor + 1 / clip(nobs - lost, 1e-300, inf))


def by_rows(contrast: Contrast, order: Integers | None = None) -> Scaling:
    """Return the scaling of a fit whose rows are independent. `order` sorts any times."""
    fit, nobs = contrast.fit, contrast.fit.nobs
    groups = group_effects(contrast, order)
    share, n_fixed = groups.sum() / nobs, contrast.rank - groups.sum()
    df = nobs - contrast.rank
    if fit.residual is None:
        variance, log_se = contrast.fitted_variance, np.sqrt(2 / df)
    else:
        variance = contrast.sandwich_variance()
        repeats = 1.0 if fit.repeats is None else np.maximum(fit.repeats, 1)
        log_se = log_variance_se(contrast.influence**2 / repeats, df, repeats=repeats)
        log_se = np.hypot(log_se, contrast.slope_error())
    scaling = Scaling(
        nobs,
        variance,
        df if fit.results.use_t else inf,
        log_se,
        least=min((max(n_fixed, 1) + 1) / (1 - share), nobs),
        df_a_row=1 - share,
        lost=min(chance_loss(contrast, n_fixed, nobs) / (1 - share), df),
    )
    scaling.notes.append(_unit_note(contrast))
    if share:
        scaling.cluster_size = _group_size(fit.exog[:, groups])
        scaling.notes.append(
            f"The {groups.sum():,} fixed effects grow with the rows: more data are more groups "
            "like the pilot's, not larger ones."
        )
    return scaling


def by_independent_rows(contrast: Contrast, order: Integers | None = None) -> Scaling:
    """Return `by_rows` with the covariance that the analysis will use."""
    scaling, fit = by_rows(contrast, order), contrast.fit
    if fit.is_classical:
        scaling.reported = contrast.fitted_variance
        scaling.notes.append("The analysis is a Wald test with a sandwich covariance, such as HC2.")
    elif fit.covariance.startswith("fixed"):
        scaling.variance, scaling.log_se = contrast.fitted_variance, None
        scaling.notes.append("The analysis is a Wald test with the scale that the fit was given.")
    else:
        scaling.adopt(contrast, scaling.df_a_row < 1, np.exp(contrast.slope_error()))
    return scaling


def count_events(contrast: Contrast, scaling: Scaling) -> None:
    """Add what is particular to a Cox model, whose information lies in its events."""
    model, own = contrast.fit.results.model, contrast.unexplained
    events = model.status.sum()
    if contrast.fitted_variance * events * own.var() > 1e3:
        raise ValueError(
            f"{contrast.name!r} separates the pilot's events, as a group with none does, so it has "
            "no estimate to plan from. Use LogRankPower."
        )
    scaling.per_row["n_events"] = rate = events / len(own)
    if not contrast.fit.clusterings:
        # The other coefficients cost events, and so does each stratum's baseline.
        strata = 1 if model.strata is None else len(np.unique(model.strata))
        lost = chance_loss(contrast, contrast.rank + strata, events)
        scaling.lost = min(lost, events / 2) / rate
        scaling.least = max(scaling.least, scaling.lost + 1)
    kurtosis = np.mean(own**4) / own.var() ** 2
    scaling.log_se = max(np.sqrt((kurtosis - rate) / events), scaling.log_se or 0.0)
    scaling.notes.append(
        f"The information lies in the events, which {rate:.1%} of the rows have under the pilot's "
        "follow-up. With another follow-up, go by n_events."
    )


def _unit_note(contrast: Contrast) -> str:
    fit = contrast.fit
    if has_trials(fit):
        return "The unit is the trial: nobs is the sum of the freq_weights."
    if fit.repeats is not None:
        return "The unit is the observation: nobs is the sum of the freq_weights."
    if type(fit.family).__name__ == "Binomial" and (trials := np.mean(fit.prior)) > 1:
        return f"The unit is the row, with {trials:.3g} trials on average, as in the pilot."
    return "The unit is the complete row, and further rows are like the pilot's."


def group_effects(contrast: Contrast, order: Integers | None = None) -> Mask:
    """Return which columns are fixed effects, of which a larger study has more."""
    fit, nobs = contrast.fit, len(contrast.fit.exog)
    none = np.zeros(fit.exog.shape[1], bool)
    if len(none) <= min(_MANY_GROUPS, nobs / 4) or fit.repeats is not None:
        return none
    present = fit.exog != 0 if order is None else (fit.exog != 0)[order]
    counts = present.sum(axis=0)
    small = (counts > 0) & (counts <= max(_SMALL_SHARE * nobs, 3)) & (contrast.vector == 0)
    if order is not None:
        # Seasonal dummies recur, so only those of one unbroken stretch grow with the record.
        small &= nobs - present[::-1].argmax(axis=0) - present.argmax(axis=0) == counts
    if small.sum() < min(_MANY_GROUPS, max(nobs / 4, 2)):
        return none
    # A term that concerns one of the groups, or the base level, gains only from larger groups.
    regressor = contrast.regressor if order is None else contrast.regressor[order]
    if not np.ptp(regressor) or not present[regressor != 0][:, small].any():
        return none
    trials = np.broadcast_to(fit.prior, nobs).sum()
    if type(fit.family).__name__ == "Binomial" and trials < _TRIALS_A_GROUP * small.sum():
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


def chance_loss(contrast: Contrast, n_params: float, n_units: float) -> float:
    """Return the number of units that fitting the other coefficients costs.

    A regressor drawn at random has a variance of 1 / (n - k): each other one explains some of it
    by chance. In a balanced design none does, and the pilot shows which is the case.
    """
    regressor, own = contrast.regressor, contrast.unexplained
    low, high = regressor.min(), regressor.max()
    if low == high:
        return n_params - 1
    explained = 1 - (own @ own) / (len(own) * regressor.var())
    # A treatment dummy can be balanced by design, so its own variance is not random.
    is_dummy = contrast.fit.family is None and not ((regressor > low) & (regressor < high)).any()
    return max(min(n_params - 2, n_units * explained), 0) + (0 if is_dummy else min(n_params, 2))
