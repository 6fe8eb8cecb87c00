"""What a group sequential test does after the looks so far."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from samplesize_power._types import Floats
from samplesize_power.distributions.ratio import fieller
from samplesize_power.reporting.report import Report, Verdict
from samplesize_power.sequential.inference import Stop
from samplesize_power.solving.domains import Domain, read_number

#: Each scale on which an estimate can be normal: the way to it from the effect, and back.
SCALES = {
    "linear": (np.positive, np.positive),
    "log": (np.log, np.exp),
    "arctanh": (np.arctanh, np.tanh),
}


class Units(NamedTuple):
    """Turns standard errors from the null into an effect.

    Attributes
    ----------
    step : float
        One standard error, with its sign.
    ends : (float, float)
        The least and the greatest effect that there can be.
    divisor_share : float
        For a lift over the control's observed mean, that mean's share of the variance.
    """

    scale: str
    null: float
    step: float
    ends: tuple[Floats, Floats]
    divisor_share: float = 0.0

    def effect(self, std_errors: float) -> float:
        """Return the effect that lies so many standard errors from the null."""
        forward, back = SCALES[self.scale]
        return float(np.clip(back(forward(self.null) + std_errors * self.step), *self.ends))

    def limit(self, std_errors: float, estimate: float) -> float:
        """Return a limit of an interval, by Fieller's method where the effect has a divisor."""
        if not self.divisor_share:
            return self.effect(std_errors)
        ratio = (1 + self.effect(estimate)) / (1 + self.null)
        reach, share = (std_errors - estimate) * self.step / (1 + self.null), self.divisor_share
        limit = fieller(ratio, share * reach**2, (1 - share) * reach**2)[int(reach > 0)]
        return float(np.clip(limit * (1 + self.null) - 1, *self.ends))


@dataclass(frozen=True, repr=False, eq=False)
class InterimDecision(Verdict):
    """The verdict on the looks so far, as `SequentialPlan.decide` returns it.

    Attributes
    ----------
    action : {"continue", "reject", "futile"}
        Go on to the next look, stop and reject the null, or stop without rejecting it. So "reject"
        means that an effect was found.
    look : int
        The number of the look at which the study stopped, or else of the latest.
    nobs : float
        The size at that look, in all arms together; in events, for a plan that counts them.
    next_nobs : float or None
        The size of the next planned look, or None after a stop.
    additional_nobs : float
        What remains to collect for that look; 0 after a stop.
    direction : {"larger", "smaller"} or None
        After a rejection, the side of the null on which the effect lies. With two arms it says
        whether the treated one, group 1, has the larger outcome or the smaller.
    evidence : DataFrame
        A row for each look up to the stop: its size, its z and the bounds that applied.

    See Also
    --------
    SequentialPlan.decide : Where this comes from.

    Notes
    -----
    The p-value, the estimate and the interval rank outcomes stage by stage: an earlier rejection
    counts as stronger evidence than any later one. Until the study stops they are NaN.

    References
    ----------
    The manual of R's rpact, under ``getFinalPValue`` and ``getFinalConfidenceInterval``.

    Examples
    --------
    >>> from samplesize_power import GroupSequential, NormalIndPower
    >>> plan = GroupSequential(NormalIndPower()).plan(effect_size=0.2, alpha=0.05, power=0.9)
    >>> decision = plan.decide(z=[1.1, 2.9])
    >>> decision.action, decision.look, round(decision.pvalue, 4)
    ('reject', 2, 0.0074)
    """

    action: Literal["continue", "reject", "futile"]
    look: int
    nobs: float
    next_nobs: float | None
    _columns: dict[str, np.ndarray]
    _notes: tuple[str, ...]
    _stop: Stop | None = None
    _units: Units | None = None
    direction: Literal["larger", "smaller"] | None = None

    @property
    def additional_nobs(self) -> float:
        """What remains to collect for the next look."""
        return 0 if self.next_nobs is None else self.next_nobs - self.nobs

    @property
    def evidence(self) -> pd.DataFrame:
        """A row for each look up to the stop: its size, its z and the bounds that applied."""
        return pd.DataFrame(self._columns, pd.RangeIndex(1, self.look + 1, name="look"))

    @cached_property
    def pvalue(self) -> float:
        """The p-value of the whole study, on the plan's sides. Compare it with the plan's alpha."""
        return self._stop.pvalue() if self._stop else np.nan

    @cached_property
    def estimate(self) -> float:
        """The effect, in the model's units. It is as likely to lie above the truth as below."""
        return self._units.effect(self._stop.effect(0.5)) if self._stop and self._units else np.nan

    def conf_int(self, alpha: float = 0.05) -> tuple[float, float]:
        """Return a two-sided interval for the effect that allows for the stopping.

        Parameters
        ----------
        alpha : float
            One minus the confidence. To match a one-sided test, take twice its alpha.

        Returns
        -------
        lower, upper : float
            The limits in the model's units, or NaN if the study has not stopped.

        Examples
        --------
        >>> from samplesize_power import GroupSequential, NormalIndPower
        >>> plan = GroupSequential(NormalIndPower()).plan(effect_size=0.2, alpha=0.05, power=0.9)
        >>> plan.decide(z=[1.1, 2.9]).conf_int()
        (0.0708..., 0.4282...)
        """
        alpha = read_number("alpha", alpha, Domain(1e-6, 1, "[)"))
        if not (self._stop and self._units):
            return np.nan, np.nan
        estimate = self._stop.effect(0.5)
        lower, upper = sorted(self._units.limit(x, estimate) for x in self._stop.interval(alpha))
        return lower, upper

    def _report(self) -> Report:
        notes = list(self._notes)
        if self._stop:
            lower, upper = self.conf_int()
            notes.insert(
                1,
                f"Allowing for the stopping, p = {self.pvalue:.3g}, and the effect is "
                f"{self.estimate:.4g}, with a 95% interval from {lower:.4g} to {upper:.4g}.",
            )
        table = self.evidence if self.look else pd.Series({"looks taken": 0})
        verdict = "reject the null" if self.action == "reject" else self.action
        return Report(f"Decision: {verdict}", table, notes)
