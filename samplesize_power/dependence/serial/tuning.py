"""Every constant of the estimator that was chosen, not derived.

They were chosen on simulated series, for a small error in the log of the effective size and for
intervals that cover. ``python -m benchmarks.ess_constants`` halves and doubles each field of
`Tuning`, and shows what that does to both.
"""

from typing import NamedTuple

#: The fewest values from which anything is estimated.
MIN_NOBS = 8
#: An effective size of 1 would leave nothing from which to estimate the variance.
LEAST_ESS = 1.1

# The time scales.

#: Blocks of one scale to a block of the next.
RATIO = 4
#: The longest lag at each scale. With 16, seasonal lags and rolling windows were missed; 32 gained
#: nothing.
LAGS = 24
#: A scale coarser than the first needs this many blocks.
MIN_BLOCKS = 12
#: A scale uses a lag if it has this many blocks for each step of the lag.
BLOCKS_A_LAG = 3
#: A record is cut into this many stretches, to see a trend and whether volatility clusters.
STRETCHES = 24
#: No value is called an outlier among fewer than this many, where one often stands out by chance.
OUTLIER_NOBS = 30

# The shapes that partial autocorrelations may take. Heights are fitted, so the grids can be coarse.

#: ARMA(1, 1): the first and last artanh of the rate at which the partials decay, and how many.
DECAY_RATES = (-1.5, 2.1, 19)
#: Two decays: the slow AR(1) coefficient, its share of the variance, and the fast coefficient.
TWO_DECAYS = ((0.75, 0.9, 0.96, 0.99), (0.15, 0.4, 0.7), (0.0, 0.4))
#: Fractional Gaussian noise: its Hurst exponents.
HURST = (0.6, 0.675, 0.75, 0.825, 0.9)
#: The same in white noise, and in AR(1) noise: the exponents, its share, the noise's coefficient.
HURST_IN_WHITE = ((0.75, 0.825, 0.9), (0.22,), (0.0,))
HURST_IN_RED = ((0.75, 0.825, 0.9), (0.4,), (0.6,))

# Gaps.

#: The AR(1) process that fills in unseen lags: the first and last artanh of its coefficient, and
#: how many are tried. None is exactly 0.
GAP_RATES = (-1.799, 7.951, 196)
#: The variance of the log of the factor at sizes of which the observed pairs say nothing.
UNKNOWN_VARIANCE = 2
#: `method="sample"` sums up to n ** 2 / (this * gaps) lags, since each gap adds noise to each lag.
SAMPLE_GAP_COST = 40


class Tuning(NamedTuple):
    """The priors and thresholds. Odds are prior odds against white noise."""

    # The sample partial autocorrelations.

    #: Subtracting the mean lowers each by this, over the number of blocks.
    mean_bias: float = 1.0
    #: Each is too near zero by a share of this times its lag, over the number of blocks.
    shrinkage_bias: float = 0.7

    # The models of one scale.

    #: The odds of an autoregression of order p are this over p squared.
    order_odds: float = 0.3
    #: Within its order, the partial at lag l has a prior standard deviation of l ** -this.
    partial_decay: float = 0.75
    #: Beyond its order, lag l holds a spike, as a season makes, with odds of this over l squared.
    spike_odds: float = 0.04
    #: The prior standard deviation of a spike.
    spike_std: float = 0.65
    #: The odds of all ARMA(1, 1) shapes together.
    arma_odds: float = 0.4
    #: Among them, the odds fall as exp(-this * artanh(rate) ** 2).
    arma_rate_penalty: float = 0.4
    #: The prior standard deviation of their first partial.
    arma_std: float = 0.3
    #: The odds of all sums of two decays together.
    two_decay_odds: float = 0.03
    #: The odds of fractional Gaussian noise: alone, in white noise and in AR(1) noise.
    long_odds: float = 0.7
    long_in_white_odds: float = 0.4
    long_in_red_odds: float = 0.005
    #: Those three are halved in a record of this many values. A short record cannot tell long
    #: memory from short, and would pay for the mere possibility with a wide interval.
    long_record: float = 1000
    #: The prior standard deviation of the height of a shape from a grid, as a share of its own.
    height_std: float = 0.2

    # Pooling the scales.

    #: What no model accounts for adds this, over its blocks, to the variance of a log factor.
    unmodelled: float = 12
    #: A partial near 1 adds at most this to the variance of the sum of the partials.
    unit_root_variance: float = 0.5
    #: A scale's weight is its precision to this power. The scales share their data, so the most
    #: precise deserves more than independence would give it.
    precision_power: float = 1.9
    #: The prior log odds that a coarser scale finds no fault with a finer one.
    sound_log_odds: float = 5.0
    #: They fall by this times the chi-square of what the finer misses past its last lag.
    beyond_weight: float = 2.5
    #: They fall by this times the squared z score by which the coarser finds more memory. This
    #: matters where a faint, slow component underlies a long record, as in market volatility.
    excess_weight: float = 1.0
    #: The variance between the scales' estimates counts this many times in the pooled error.
    spread_weight: float = 4.0
    #: Memory seldom follows a power law exactly. The relative error that this leaves in the
    #: exponent within the record, and beyond it.
    exponent_error: float = 0.12
    exponent_error_beyond: float = 0.5

    # The interval for the mean.

    #: Its degrees of freedom are at most this share of the effective size less one.
    df_share: float = 0.7

    # The factor at other sizes.

    #: The record's own windows get half the say where they are this many times as precise as
    #: the fit is at the record's length ...
    window_precision: float = 1.3
    #: ... or where their deviance from the fit reaches this.
    window_deviance: float = 12
    #: Past the record, long memory is weighted once more by its chance, to this power.
    lasting_power: float = 2.0

    # Warnings. An estimate is unreliable ...

    #: ... if half a standard error less puts its effective size below this;
    reliable_ess: float = 9.0
    #: ... if the exponent of long memory, Hurst's less 1/2, is above this;
    reliable_exponent: float = 0.1
    #: ... if a line explains over this share of the variance between the `STRETCHES`;
    trend_share: float = 0.6
    #: ... or if one value carries over this share of the variance.
    outlier_share: float = 0.5


TUNING = Tuning()
