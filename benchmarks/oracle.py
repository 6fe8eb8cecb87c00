"""Power in arbitrary precision, from the definitions and with nothing from scipy but a start."""

import mpmath as mp
from scipy import special

mp.mp.dps = 30


def _root(tail, alpha, start):
    """Return the point at which a falling tail equals alpha."""
    start = mp.log(start)
    return mp.exp(mp.findroot(lambda u: mp.log(tail(mp.exp(u)) / alpha), (start, start + 1e-9)))


def _beta(a, b, x):
    """Return the regularised incomplete beta function, by its continued fraction."""
    if x > (a + 1) / (a + b + 2):
        return 1 - _beta(b, a, 1 - x)
    front = mp.exp(a * mp.log(x) + b * mp.log1p(-x) - mp.log(a * mp.beta(a, b)))
    c, d = mp.mpf(1), 1 / (1 - (a + b) * x / (a + 1))
    value, m = d, 0
    while m == 0 or abs(c * d - 1) > 1e-22:
        m += 1
        for term in (
            m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)),
            -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)),
        ):
            d, c = 1 / (1 + term * d), 1 + term / c
            value *= c * d
    return front * value


def _poisson_mixture(mean, tail, step):
    """Return the sum of P(J = j) tail(j), where tail(j + 1) = tail(j) + step(j)."""
    first = int(max(0, mean - 12 * mp.sqrt(mean)))
    weight = mp.exp(first * mp.log(mean) - mean - mp.loggamma(first + 1))
    total, level = 0, tail(first)
    for j in range(first, int(mean + 12 * mp.sqrt(mean) + 40)):
        total += weight * level
        level, weight = level + step(j), weight * mean / (j + 1)
    return total


def f_power(noncentrality, df_num, df_denom, alpha):
    a, b = mp.mpf(df_num) / 2, mp.mpf(df_denom) / 2
    start = 1 / special.fdtri(df_denom, df_num, alpha)
    x = b / (b + a * _root(lambda f: _beta(b, a, b / (b + a * f)), alpha, start))
    return float(
        _poisson_mixture(
            mp.mpf(noncentrality) / 2,
            lambda j: _beta(b, a + j, x),
            lambda j: x**b * (1 - x) ** (a + j) / ((a + j) * mp.beta(b, a + j)),
        )
    )


def chisquare_power(noncentrality, df, alpha):
    a = mp.mpf(df) / 2

    def tail(shape, x):
        return mp.gammainc(shape, x, regularized=True)

    x = _root(lambda x: tail(a, x), alpha, special.chdtri(df, alpha) / 2)
    return float(
        _poisson_mixture(
            mp.mpf(noncentrality) / 2,
            lambda j: tail(a + j, x),
            lambda j: mp.exp((a + j) * mp.log(x) - x - mp.loggamma(a + j + 1)),
        )
    )


def _sides(shift, alpha, alternative):
    signs = {"two-sided": (1, -1), "larger": (1,), "smaller": (-1,)}[alternative]
    return [sign * mp.mpf(shift) for sign in signs], mp.mpf(alpha) / len(signs)


def normal_power(shift, alpha, alternative, stretch=1):
    shifts, level = _sides(shift, alpha, alternative)
    critical = stretch * mp.sqrt(2) * mp.erfinv(1 - 2 * level)
    return float(sum(mp.ncdf(shift - critical) for shift in shifts))


def t_power(shift, df, alpha, alternative):
    """Integrate over the log of the estimated standard deviation. Needs a level under 1/2."""
    shifts, level = _sides(shift, alpha, alternative)
    half = mp.mpf(df) / 2
    start = -special.stdtrit(df, float(level))
    critical = _root(lambda t: _beta(half, mp.mpf(0.5), df / (df + t * t)) / 2, level, start)
    constant = mp.log(2) + half * mp.log(half) - mp.loggamma(half)

    def integrand(y):
        spread = mp.exp(y)
        density = mp.exp(constant + half * (2 * y - spread**2))
        return density * sum(mp.ncdf(max(shift - critical * spread, -60)) for shift in shifts)

    width = 1 / mp.sqrt(2 * df)
    cuts = [width * k for k in (-100, -50, -25, -12, -8, -5, -2.5, 0, 2.5, 5, 10)]
    edges = [abs(shifts[0]) + k for k in (-8, -3, 0, 3, 8)]
    cuts += [y for e in edges if e > 0 and cuts[0] < (y := mp.log(e / critical)) < cuts[10]]
    scale = max(integrand(y) for y in cuts)
    rule = {"method": "gauss-legendre", "maxdegree": 5}
    return float(scale * mp.quad(lambda y: integrand(y) / scale, sorted(cuts), **rule))


def score_shift(effect, baseline, nobs1, nobs2, null, relative):
    """Return the score statistic's mean, and its null standard error over its true one."""
    effect, p2, null = map(mp.mpf, (effect, baseline, null))
    p1, slope, gap = (p2 * (1 + effect), 1 + null, 0) if relative else (p2 + effect, 1, null)

    def std_error(p1, p2):
        return mp.sqrt(p1 * (1 - p1) / nobs1 + slope**2 * p2 * (1 - p2) / nobs2)

    # Bisect for the control's likeliest rate under the null.
    low, high = max(mp.mpf(0), -gap), min(mp.mpf(1), (1 - gap) / slope)
    for _ in range(90):
        q2 = (low + high) / 2
        q1 = slope * q2 + gap
        rise = slope * nobs1 * (p1 - q1) / (q1 * (1 - q1)) + nobs2 * (p2 - q2) / (q2 * (1 - q2))
        low, high = (q2, high) if rise > 0 else (low, q2)
    return (p1 - slope * p2 - gap) / std_error(p1, p2), std_error(q1, q2) / std_error(p1, p2)


def event_share(hazard, accrual, followup, dropout_hazard):
    """Average, over the time of entry, the chance of the event before dropout and the end."""
    leaving = mp.mpf(hazard) + dropout_hazard
    left = mp.quad(lambda u: -mp.expm1(-leaving * (followup + accrual * u)), [0, 0.01, 0.1, 1])
    return float(hazard / leaving * left)
