"""Pool the chains of a sampler, so that chains that disagree count for little."""

import numpy as np
from scipy.special import chdtrc, fdtrc

from samplesize_power._types import Array, Floats, Integers, Mask, Positions
from samplesize_power.data.table import Pools, Table
from samplesize_power.dependence.base import Dependence
from samplesize_power.dependence.estimate import Estimate
from samplesize_power.dependence.pilot import Pilot

#: The spread of the chains' means counts from the first of these p-values, and fully at the second.
_USUAL_LEVEL, _STRICT_LEVEL = 0.05, 0.001
_APART = (
    "The chains disagree, which a plan of longer ones cannot make up for. Make more runs or, for a "
    "sampler, run it until they mix."
)


def pool_chains(pilot: Pilot, table: Table) -> Estimate:
    """Return the estimate for each quantity: the pilot itself, if its table has no chains."""
    if table.pools is None:
        return pilot
    return Chains(pilot, table.pools, _differ_in_spread(pilot, table.pools))


@np.errstate(all="ignore")
def _differ_in_spread(pilot: Pilot, pools: Pools) -> Mask:
    """Tell which quantities have chains of unequal spread, by both Bartlett's test and Levene's."""
    members = pools.members
    used = (members >= 0) & (pilot.record_inflation[members] > 0)
    sizes = np.where(used, (pilot.nobs / np.maximum(pilot.record_inflation, 1))[members], 0)
    shares = sizes / sizes.sum(axis=1, keepdims=True)
    ratios = np.where(used, (pilot.std[members] / np.fmax.reduce(pilot.std[members].T)[:, None]), 1)
    bartlett = sizes * np.log((shares * ratios**2).sum(axis=1, keepdims=True) / ratios**2)
    # Bartlett's test costs nothing, but mistakes heavy tails for unequal spread.
    if not (found := chdtrc(used.sum(axis=1) - 1, bartlett.sum(axis=1)) < _STRICT_LEVEL).any():
        return found
    centres = np.nansum(shares * pilot.mean[members], axis=1)
    return found & Chains(pilot, pools, found).of_deviations(np.absolute, centres).disagree


class Chains(Estimate):
    """The mean over several chains of each quantity.

    Each chain gives the variance of its own mean. The spread of those means gives it a second
    time, and takes over as an F test finds it the larger.

    Attributes
    ----------
    disagree : ndarray of bool
        Which quantities have chains whose means differ beyond chance.
    """

    is_serial = is_estimated = True

    @np.errstate(all="ignore")
    def __init__(self, pilot: Pilot, pools: Pools, unequal_spread: Mask) -> None:
        self._pilot, self._pools, self._members = pilot, pools, pools.members
        self.shape, self.name = pools.layout.shape, pilot.name
        self.labels = pools.layout.axes[0] if self.shape else None
        width = self._members.shape[1]
        self.knots = np.union1d(1, pilot.knots * width)
        self.description = (
            f"{pilot.description} The chains ({width}) are pooled, and a longer run has as many."
        )

        sizes = np.where(self._members >= 0, pilot.nobs[self._members], 0)
        used = sizes > 0
        count, self.nobs = used.sum(axis=1), sizes.sum(axis=1)
        self._shares = shares = sizes / self.nobs[:, None]
        means, stds, errors, dfs = (
            np.where(used, figure[self._members], 0)
            for figure in (pilot.mean, pilot.std, pilot.std_error, pilot.df)
        )
        self.mean = (shares * means).sum(axis=1)
        # In units of the largest deviation, no square overflows.
        offsets = np.where(used, means - self.mean[:, None], 0)
        unit = np.fmax(abs(offsets), stds).max(axis=1, keepdims=True)
        offsets, stds, errors = offsets / unit, np.nan_to_num(stds / unit), errors / unit
        spread = (shares * offsets**2).sum(axis=1)
        variance = (((sizes - 1) * stds**2).sum(axis=1) + self.nobs * spread) / (self.nobs - 1)

        # A chain that never moves, or is too short to tell, counts as a single draw.
        self._single = used & np.isnan(errors)
        parts = shares**2 * np.where(self._single, variance[:, None], errors**2)
        within = parts.sum(axis=1)
        within_df = within**2 / (parts**2 / np.fmax(dfs, 1)).sum(axis=1)
        between = spread / (count - 1)
        pvalue = fdtrc(count - 1, within_df, between / within)
        evidence = np.log(pvalue / _USUAL_LEVEL) / np.log(_STRICT_LEVEL / _USUAL_LEVEL)
        # Chains too short for their memory understate their own variance: it is only a floor.
        short = (shares * pilot.unreliable[self._members]).sum(axis=1) * (count > 1)
        weight = 1 - (1 - np.nan_to_num(evidence).clip(0, 1)) * (1 - short)
        # An offset of each chain counts by its share squared, as in a one-way analysis of variance
        # with random effects. Equal chains have a factor of 1, and their number less one as df.
        squares, cubes = (shares**2).sum(axis=1), (shares**3).sum(axis=1)
        offset = np.fmax(between - within, 0) * (count - 1) * squares / (1 - squares)
        between_df = np.fmax((1 - squares) ** 2 / (squares - 2 * cubes + squares**2), 1)
        excess = np.where(count > 1, weight * offset, 0)
        total = within + excess

        unread = (self._members >= 0) & ~used
        usable = (used & ~self._single).any(axis=1) & ~unread.any(axis=1)
        # The spread about the sample's own mean lacks the variance of that mean.
        marginal = variance * (1 - 1 / self.nobs) + total
        self.record_inflation = np.where(usable, self.nobs * total / marginal, np.nan)
        self.std = unit[:, 0] * np.sqrt(variance)
        self.std_error = np.where(usable, unit[:, 0] * np.sqrt(total), np.nan)
        self.df = 1 / ((1 - weight) ** 2 / within_df + weight**2 / between_df)
        # Chains that are surely apart stay so. A lesser excess may be chance, and shrinks with
        # a longer run like the rest.
        self.disagree = pvalue < _STRICT_LEVEL
        lasting = excess * self.disagree / marginal + (shares**2 * self._single).sum(axis=1)
        self._lasting = np.where(usable, lasting, np.nan)
        scale = np.where(self.disagree, 1, total / within) / marginal
        self._variances = np.where(self._single, 0, stds**2 + errors**2) * scale[:, None]
        self._flawed = unread | self._single | (used & pilot.unreliable[self._members])
        self.unreliable = usable & (self.disagree | unequal_spread | self._flawed.any(axis=1))

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Return the factor for `nobs` draws in all."""
        shares = self._shares[series]
        lengths = np.maximum(np.asarray(nobs)[..., None] * shares, 1)
        factors = np.nan_to_num(self._pilot.inflation(lengths, self._members[series]))
        return (shares * self._variances[series] * factors).sum(-1) + nobs * self._lasting[series]

    def log_inflation_se(self, nobs: Floats, series: Positions) -> Floats:
        """Return the standard error of the log of `inflation`."""
        return np.sqrt(2 / self.df[series]) + 0 * nobs

    def power_df(self, nobs: Floats, series: Positions) -> Floats:
        """Return the first chain's degrees of freedom for power, times the number of chains."""
        count = self._members.shape[1]
        return count * self._pilot.power_df(np.maximum(nobs / count, 1), self._members[series, 0])

    def caveat(self, series: int) -> str | None:
        """Say how the chains disagree, or what is wrong with the first that has a fault."""
        if self.disagree[series] and self.unreliable[series]:
            return (
                "its chains disagree about the mean, so they have not mixed and each counts as "
                "about one draw. Run a sampler longer, or look for a chain that is stuck. Of a "
                "benchmark, make more runs"
            )
        if self._flawed[series].any() or np.isnan(self.record_inflation[series]):
            chain = self._flawed[series].argmax()
            fault = self._pilot.caveat(self._members[series, chain])
            return f"in its chain at position {chain}, {fault}"
        if self.unreliable[series]:
            return (
                "its chains differ in spread, so they have not mixed, and its figure is too "
                "hopeful. Look for a chain that is stuck in a narrow region, or run them longer"
            )
        return None

    def limit(self, series: int) -> str:
        """Say that chains which are apart are taken to stay so."""
        return _APART if self._lasting[series] > 0 else ""

    def _chains_of(self, series: int) -> Integers:
        return self._members[series][self._members[series] >= 0]

    def acf(self, nlags: int, series: Integers) -> Array:
        """Return the sample autocorrelations of some quantities, averaged over chains."""
        each = (self._pilot.acf(nlags, self._chains_of(position)) for position in series)
        return np.column_stack([acf.mean(axis=1) for acf in each])

    def samples(self) -> list[Array]:
        """Return the draws of each quantity, from all its chains."""
        chains = self._pilot.samples()
        return [np.concatenate([chains[i] for i in row if i >= 0]) for row in self._members]

    def of_deviations(self, function: np.ufunc, centres: Array) -> "Chains":
        """Return the estimate for a function of the draws less each quantity's centre."""
        each, known = np.zeros(len(self._pilot.nobs)), self._members >= 0
        each[self._members[known]] = centres[known.nonzero()[0]]
        pilot = self._pilot.of_deviations(function, each)
        return Chains(pilot, self._pools, np.zeros(len(centres), bool))

    def as_pair(self) -> Dependence:
        """Refuse, since a pair's factor is found from one record."""
        raise ValueError("A correlation takes two columns of one record, not pooled chains.")
