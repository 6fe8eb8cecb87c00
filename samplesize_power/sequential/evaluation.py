"""Label a test set item by item, and stop once the mean loss is known well enough."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, overload

import numpy as np
import pandas as pd
from scipy.special import ndtri

from samplesize_power._types import Array, Data, Many, Values
from samplesize_power.data.rows import read_sequence
from samplesize_power.distributions.binomial import divergence
from samplesize_power.reporting.plots import draw_curves
from samplesize_power.reporting.report import Report, Reportable, Verdict
from samplesize_power.sequential.betting import BettingRule
from samplesize_power.sequential.rate_rule import RateRule, rate_rule
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import REAL, Domain, Rule, read_arguments, read_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: The exact rule takes time in the square of its size, and some ten seconds at this one.
MAX_EXACT_NOBS = 100_000
#: The least margin, as a share of the range of the losses.
LEAST_MARGIN = 0.001
#: Losses in random order are refused as sorted with less than about this chance.
_FALSE_ALARM = 1e-3
_ORDER = "Items must be labelled in random order, and their losses must be independent."


@dataclass(frozen=True, repr=False)
class StagedEvaluation(Reportable):
    """A rule for when to stop labelling a test set.

    The estimate at the stop is within `margin` of the true mean loss with a chance of at least
    ``1 - alpha``, whatever that mean is. That is the guarantee of a fixed sample, but the rule
    stops sooner when the losses vary little, as those of a good model do.

    Items must be labelled in random order. Shuffle them before labelling starts.

    Parameters
    ----------
    margin : float
        The half-width within which the estimate is to lie, in the units of the loss. It is from
        0.001 to under 0.5 of the range. For 0/1 losses it must not call for over 100,000 labels,
        which at an alpha of 0.05 means 0.0031 or more.
    alpha : float
        The chance of missing by more than the margin, from 1e-6 to 0.5.
    bounds : (float, float), optional
        The least and the greatest possible loss. By default every loss is 0 or 1.

    See Also
    --------
    BinomialPower, BentkusPower : The size of a test set that is fixed in advance.
    GroupSequential : Stop a test of a hypothesis early.

    Notes
    -----
    For 0/1 losses the rule is exact: its coverage is computed from all possible paths, at the
    rates where it is worst. With `bounds` it rests on a betting confidence sequence [1]_, which
    holds for any law within them.

    References
    ----------
    .. [1] Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting",
       arXiv:2010.09686.

    Examples
    --------
    >>> rule = StagedEvaluation(margin=0.05)
    >>> rule.max_nobs, round(rule.expected_nobs(0.05))
    (410, 127)
    >>> decision = rule.decide([0] * 49 + [1])
    >>> decision.action, decision.additional_nobs
    ('continue', 45)
    """

    margin: float = 0.05
    alpha: float = 0.05
    bounds: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if self.bounds is not None:
            if np.shape(self.bounds) != (2,):
                raise ValueError(f"bounds must be a pair (least, greatest), not {self.bounds!r}.")
            low, high = self.bounds
            low = read_number("The lower bound", low, REAL)
            vars(self)["bounds"] = low, read_number("The upper bound", high, Domain(low))
        margins = Domain(LEAST_MARGIN * self._span, self._span / 2, "[)")
        vars(self)["margin"] = read_number("margin", self.margin, margins)
        vars(self)["alpha"] = read_number("alpha", self.alpha, Domain(1e-6, 0.5, "[]"))
        size = (ndtri(self.alpha / 2) / self.margin) ** 2 / 4
        if self.bounds is None and size > MAX_EXACT_NOBS:
            raise ValueError(
                f"margin={self.margin:g} at alpha={self.alpha:g} can take {size:,.0f} labels, and "
                f"the exact rule for 0/1 losses goes up to {MAX_EXACT_NOBS:,}. Pass bounds=(0, 1) "
                "for a rule that goes further."
            )

    @property
    def _ends(self) -> tuple[float, float]:
        return self.bounds or (0.0, 1.0)

    @property
    def _span(self) -> float:
        return self._ends[1] - self._ends[0]

    @property
    def _betting(self) -> BettingRule:
        return BettingRule(self.margin / self._span, self.alpha)

    @cached_property
    def _rule(self) -> RateRule | BettingRule:
        """The rule for the losses, once they are scaled to [0, 1]."""
        return self._betting if self.bounds else rate_rule(self.margin, self.alpha)

    @property
    def max_nobs(self) -> int:
        """The most labels that the rule can ask for."""
        return self._rule.max_nobs

    @overload
    def expected_nobs(self, mean: float, std: float | None = None) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def expected_nobs(self, mean: Values, std: Values | None = None) -> Many: ...
    def expected_nobs(self, mean: Values, std: Values | None = None) -> Values:
        """Return the number of labels that the rule takes on average.

        Parameters
        ----------
        mean : float or array_like
            The true mean loss: for 0/1 losses, the error rate.
        std : float or array_like, optional
            The standard deviation of the losses, for a rule with `bounds`. By default it is the
            largest that the mean allows, so the answer is on the high side.

        Returns
        -------
        float or array_like
            The mean size, shaped and labelled like the arguments. It is exact for 0/1 losses.
            With `bounds` it is simulated from a beta law with a fixed seed, to about 3%.

        Examples
        --------
        >>> StagedEvaluation(margin=0.05).expected_nobs([0.01, 0.1, 0.5]).round()
        array([ 94., 175., 409.])
        """
        if std is not None and self.bounds is None:
            raise ValueError(
                "The mean of 0/1 losses sets their std. For other losses, give bounds."
            )
        (low, high), rule = self._ends, self._rule

        def widest(d: Design) -> Array:
            return np.sqrt(np.maximum((d.mean - low) * (high - d.mean), 0))

        def simulate(d: Design, rate: float) -> float:
            spread = d.get("std", widest(d)) / self._span
            return self._betting.expected_nobs(rate, float(spread) ** 2)

        domains: dict[str, Rule] = {
            "mean": Domain(low, high, "[]"),
            "std": lambda d: Domain(0, widest(d), "[]", note="The bounds allow no wider spread."),
        }
        design, layout = read_arguments(domains, mean=mean, **({} if std is None else {"std": std}))
        rate = np.clip((design.mean - low) / self._span, 0, 1)
        if isinstance(rule, RateRule):
            sizes = rule.expected_nobs(np.ravel(rate))
        else:
            sizes = np.asarray(design.each(simulate, rate, wanted=design.is_complete("")))
        return layout.restore(sizes, "expected_nobs")

    def decide(self, losses: Data) -> EvaluationDecision:
        """Say whether the losses so far are enough, and estimate their mean.

        The rule is applied after each loss in turn, and what follows the stop is no part of the
        estimate. So labelling in batches changes no result.

        Parameters
        ----------
        losses : array_like
            The loss of every item labelled so far, in the random order in which they were drawn.

        Returns
        -------
        EvaluationDecision
            The action, the estimate with its interval, and the labels still needed.

        Raises
        ------
        ValueError
            If the losses are dated, if one before the stop is missing or out of bounds, or if
            those after the stop show that the order is not random.

        Examples
        --------
        >>> decision = StagedEvaluation(margin=0.05).decide([0] * 200)
        >>> decision.action, decision.nobs, decision.conf_int()
        ('stop', 87, (0.0, 0.05))
        """
        values, times = read_sequence("losses", losses)
        if times is not None:
            raise ValueError(
                f"The losses are dated, from {times.min()}, so they may drift or depend on each "
                f"other. {_ORDER} For a time series, plan a fixed size with BinomialPower or "
                "BentkusPower and dependence=losses. If the items were drawn at random, pass the "
                "losses without their labels, in the order drawn."
            )
        low, high = self._ends
        legal = (low <= values) & (values <= high) if self.bounds else (values == 0) | (values == 1)
        usable = len(values) if legal.all() else int(legal.argmin())
        scaled = (values[:usable] - low) / self._span
        nobs, estimate, more = self._rule.follow(scaled[: self.max_nobs])
        if more and usable < len(values):
            raise ValueError(self._explain(values[usable], usable))
        if nobs < usable:
            self._check_order(scaled, nobs)
        estimate = float(low + self._span * estimate)
        return EvaluationDecision(nobs, estimate, more, self, scaled[:nobs].copy())

    def _check_order(self, scaled: Array, stop: int) -> None:
        """Refuse losses that start unlike the rest, as a file sorted by class or score does."""
        counts = np.arange(1, len(scaled) + 1)
        means = (scaled.cumsum() / counts).clip(0, 1)
        # Chernoff's bound, with a factor of root n because every start from the stop on is tried.
        surprise = counts * divergence(means, means[-1]) - np.log(2 * np.sqrt(counts))
        nobs = stop + int(surprise[stop - 1 :].argmax())
        if surprise[nobs - 1] > -np.log(_FALSE_ALARM):
            first, overall = self._ends[0] + self._span * means[[nobs - 1, -1]]
            raise ValueError(
                f"The losses are not in random order: the first {nobs:,} average {first:.3g}, and "
                f"all of them {overall:.3g}. Shuffle the items. If all are labelled already, use "
                "the conf_int of BinomialPower or BentkusPower."
            )

    def _explain(self, value: float, position: int) -> str:
        if np.isnan(value):
            return (
                f"The loss at position {position} is missing. Label that item, or pass the losses "
                "before it: skipping the items that are hard to label would bias the estimate."
            )
        found = f"The loss at position {position} is {value:.12g}"
        if self.bounds:
            return f"{found}, which is outside bounds={self.bounds}."
        return f"{found}, not 0 or 1. For other losses, give bounds=(least, greatest)."

    def plot_expected_nobs(self, ax: Axes | None = None) -> Figure:
        """Plot the labels needed on average against the true mean loss.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = StagedEvaluation(margin=0.05).plot_expected_nobs()
        """
        (low, high), curves = self._ends, []
        means = np.linspace(low, high, 11 if self.bounds else 201)
        if self.bounds is None:
            curves.append(("on average", means, np.asarray(self.expected_nobs(means))))
        else:
            widest = np.sqrt((means - low) * (high - means))
            for label, share in ("the widest spread", 1), ("half the widest spread", 0.5):
                sizes = np.asarray(self.expected_nobs(means, share * widest))
                curves.append((f"on average, at {label}", means, sizes))
        curves.append(("at most", means, np.full(len(means), self.max_nobs)))
        title = f"Labels for a margin of {self.margin:g}"
        return draw_curves(curves, "True mean loss", "Number of labels", title, ax)

    @property
    def _promise(self) -> str:
        return (
            f"The estimate at the stop is within {self.margin:g} of the true mean loss with a "
            f"chance of at least {1 - self.alpha:g}, whatever that mean is."
        )

    def _report(self) -> Report:
        low, high = self._ends
        losses = f"from {low:g} to {high:g}" if self.bounds else "0 or 1"
        figures = {"losses": losses, "margin": self.margin, "alpha": self.alpha}
        table = pd.Series({**figures, "max_nobs": self.max_nobs})
        return Report("StagedEvaluation", table, [self._promise, _ORDER])


@dataclass(frozen=True, repr=False, eq=False)
class EvaluationDecision(Verdict):
    """Whether to go on labelling, as `StagedEvaluation.decide` returns it.

    Attributes
    ----------
    nobs : int
        The labels used: up to the stop, or else all so far.
    estimate : float
        The mean loss. At a stop with `bounds`, it is moved as far as it takes to be within the
        margin of every mean that is not ruled out. Before a stop it carries no guarantee.
    additional_nobs : int
        The further labels that are sure to be needed, however they turn out; 0 at a stop.

    See Also
    --------
    StagedEvaluation.decide : Where this comes from.

    Notes
    -----
    The estimate at a stop is slightly biased toward the nearer bound, since losses that vary
    little stop the rule sooner. The guarantee allows for that.

    References
    ----------
    The README of the confseq package, for Waudby-Smith and Ramdas's confidence sequences.

    Examples
    --------
    >>> StagedEvaluation(margin=0.1).decide([0, 0, 1, 0]).estimate
    0.25
    """

    nobs: int
    estimate: float
    additional_nobs: int
    _evaluation: StagedEvaluation
    _scaled: Array

    @property
    def action(self) -> Literal["continue", "stop"]:
        """Whether to label more items, or to stop."""
        return "continue" if self.additional_nobs else "stop"

    def conf_int(self) -> tuple[float, float]:
        """Return an interval for the true mean loss, at the rule's alpha.

        Returns
        -------
        lower, upper : float
            At a stop, the estimate plus and minus the margin, within the bounds. Before it, a wider
            interval from the confidence sequence, which holds whenever labelling is broken off.

        Examples
        --------
        >>> StagedEvaluation(margin=0.05).decide([0] * 40).conf_int()
        (0.0, 0.1...)
        """
        rule = self._evaluation
        low, high = rule._ends
        if self.additional_nobs:
            # The two limits cross only after one of them has erred.
            lower, upper = sorted(rule._betting.interval(self._scaled))
            return low + rule._span * lower, low + rule._span * upper
        return max(self.estimate - rule.margin, low), min(self.estimate + rule.margin, high)

    def _report(self) -> Report:
        lower, upper = self.conf_int()
        figures = {"nobs": self.nobs, "estimate": self.estimate, "lower": lower, "upper": upper}
        more = self.additional_nobs
        status = f"Label at least {more:,} more." if more else self._evaluation._promise
        return Report(f"Decision: {self.action}", pd.Series(figures), [status, _ORDER])
