"""Random processes of mean zero whose autocorrelations are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import fft, signal


class Process(NamedTuple):
    draw: Callable  # (rng, n, k) -> k series of length n, in columns
    acf: Callable  # n -> the autocorrelations at lags 0 to n - 1

    def inflation(self, m):
        return 2 * (1 - np.arange(m) / m) @ self.acf(m) - 1


def normal(rng, shape):
    return rng.standard_normal(shape)


def student(rng, shape):
    return rng.standard_t(3, shape) / np.sqrt(3)


def skewed(rng, shape):
    return rng.standard_exponential(shape) - 1


def garch(rng, shape):
    shocks = rng.standard_normal(shape)
    variance = 1.0
    for t in range(len(shocks)):
        shocks[t] *= variance**0.5
        variance = 0.05 + 0.85 * variance + 0.1 * shocks[t] ** 2
    return shocks


def linear(ar=(), ma=(), shocks=normal):
    """Return an ARMA process of unit variance."""
    response = signal.lfilter([1, *ma], [1, *-np.array(ar)], signal.unit_impulse(2**15))
    response = response[: np.flatnonzero(abs(response) > 1e-6)[-1] + 1]
    response /= np.linalg.norm(response)
    covariances = signal.fftconvolve(response, response[::-1])[len(response) - 1 :]

    def draw(rng, n, k):
        noise = shocks(rng, (n + len(response) - 1, k))
        return signal.fftconvolve(noise, response[:, None], "valid", axes=0)

    return Process(draw, lambda n: np.pad(covariances, (0, n))[:n])


def ar(phi):
    return linear([phi])


def seasonal(lag, phi, daily=0.0):
    """Return an autoregression on the value one season back, and on the last one."""
    return linear(-np.convolve([1, -daily], [1, *[0] * (lag - 1), -phi])[1:])


def rolling(window):
    return linear(ma=[1] * (window - 1))


def cycle(period, damping):
    return linear([2 * damping * np.cos(2 * np.pi / period), -(damping**2)])


def wave(period):
    """Return a sine wave of random phase."""

    def draw(rng, n, k):
        return np.sqrt(2) * np.cos(2 * np.pi * (np.arange(n)[:, None] / period + rng.random(k)))

    return Process(draw, lambda n: np.cos(2 * np.pi * np.arange(n) / period))


def mixture(*parts):
    """Return the sum of independent processes, each given with its share of the variance."""
    return Process(
        lambda rng, n, k: sum(share**0.5 * part.draw(rng, n, k) for share, part in parts),
        lambda n: sum(share * part.acf(n) for share, part in parts),
    )


def chain(rate, persistence):
    """Return a 0/1 Markov chain, less its mean: it keeps its state or draws a new one."""

    def draw(rng, n, k):
        renewed = np.where(rng.random((n, k)) < persistence, 0, np.arange(n)[:, None])
        states = (rng.random((n, k)) < rate) - rate
        return np.take_along_axis(states, np.maximum.accumulate(renewed), axis=0)

    return Process(draw, lambda n: persistence ** np.arange(n))


def held(times):
    """Return independent values, each repeated `times` times."""

    def draw(rng, n, k):
        source = (np.arange(n)[:, None] + rng.integers(times, size=k)) // times
        return np.take_along_axis(rng.standard_normal((n // times + 2, k)), source, axis=0)

    return Process(draw, lambda n: np.maximum(1 - np.arange(n) / times, 0))


def gaussian(acf):
    """Return the normal process with these autocorrelations, drawn by circulant embedding."""

    def draw(rng, n, k):
        gain = np.sqrt(fft.dct(acf(n + 1), 1).clip(0))[:, None]
        return fft.irfft(gain * fft.rfft(rng.standard_normal((2 * n, k)), axis=0), axis=0)[:n]

    return Process(draw, acf)


def long_memory(d):
    """Return fractionally integrated noise."""
    return gaussian(lambda n: np.cumprod([1, *(np.arange(n - 1) + d) / (np.arange(1, n) - d)]))


def fractional(hurst):
    """Return fractional Gaussian noise, whose sums of m values have the variance m ** 2H."""
    return gaussian(lambda n: np.diff(abs(np.arange(-1.0, n + 1)) ** (2 * hurst), 2) / 2)


WHITE = linear()

#: Everyday processes. The estimator's constants were chosen with these, `HARD` and `LONG` in view.
PANEL = {
    "white": WHITE,
    **{f"AR {phi}": ar(phi) for phi in (-0.5, 0.3, 0.7, 0.9, 0.98)},
    "cycle 12": cycle(12, 0.9),
    "MA 0.6": linear(ma=[0.6]),
    "MA -0.6": linear(ma=[-0.6]),
    "rolling 10": rolling(10),
    "ARMA": linear([0.8], [-0.4]),
    "slow + noise": mixture((0.2675, ar(0.897)), (0.7325, WHITE)),
    "season 7": seasonal(7, 0.6),
    "0/1 chain": chain(0.12, 0.6),
    "held 2": held(2),
    "heavy tails": linear([0.5], shocks=student),
    "GARCH": linear(shocks=garch),
}

#: Several time scales, long seasonal lags and rolling windows, each with its lengths.
HARD = {
    "two scales": (mixture((0.6, ar(0.4)), (0.4, ar(0.97))), (500, 3000, 20000)),
    "three scales": (mixture((0.5, WHITE), (0.3, ar(0.85)), (0.2, ar(0.99))), (1000, 5000, 20000)),
    "faint drift": (mixture((0.97, WHITE), (0.03, ar(0.995))), (3000, 20000)),
    "season 24": (seasonal(24, 0.6, 0.5), (500, 3000, 20000)),
    "season 52": (seasonal(52, 0.5), (500, 3000, 20000)),
    "season 168": (seasonal(168, 0.5, 0.7), (3000, 20000)),
    "season 365": (seasonal(365, 0.4, 0.3), (5000, 20000)),
    "rolling 30": (rolling(30), (500, 3000, 20000)),
    "rolling 90": (rolling(90), (1000, 5000, 20000)),
    "rolling 250": (rolling(250), (5000, 20000)),
    "cycle 50": (cycle(50, 0.97), (500, 3000, 20000)),
    "wave 24 + AR": (mixture((0.6, wave(24)), (0.4, ar(0.6))), (500, 3000, 20000)),
    "wave 365 + AR": (mixture((0.5, wave(365.25)), (0.5, ar(0.7))), (3000, 20000)),
    "held 5": (held(5), (200, 1000, 5000)),
    "skewed ARMA": (linear([0.5, 0.2], [0.4], skewed), (200, 1000, 5000)),
    "AR(3)": (linear([0.4, -0.3, 0.4]), (200, 1000, 5000)),
    "rare 0/1 chain": (chain(0.04, 0.4), (1000, 5000)),
}

LONG = {
    **{f"Hurst {hurst}": (fractional(hurst), (365, 2000, 20000)) for hurst in (0.6, 0.7, 0.8, 0.9)},
    "integrated 0.3": (long_memory(0.3), (1000, 8000)),
    "Hurst 0.85 + noise": (mixture((0.3, fractional(0.85)), (0.7, WHITE)), (1000, 8000)),
    "Hurst 0.85 + AR": (mixture((0.4, fractional(0.85)), (0.6, ar(0.7))), (1000, 8000)),
}

#: Processes that had no part in the choice of the constants.
HELD_OUT = {
    "AR(2)": (linear([0.5, 0.3]), (150, 800, 6000)),
    "ARMA(2, 2)": (linear([1.1, -0.4], [-0.3, 0.2], student), (150, 800, 6000)),
    "season 12": (seasonal(12, 0.45, 0.4), (240, 1200, 6000)),
    "season 96": (seasonal(96, 0.4, 0.8), (2000, 12000)),
    "rolling 21": (rolling(21), (800, 6000)),
    "cycle 30 + noise": (mixture((0.5, cycle(30, 0.93)), (0.5, WHITE)), (800, 6000)),
    "alternating + slow": (mixture((0.7, ar(-0.6)), (0.3, ar(0.92))), (800, 6000)),
    "two close scales": (mixture((0.5, ar(0.6)), (0.5, ar(0.93))), (800, 6000)),
    "sticky 0/1 chain": (chain(0.3, 0.85), (400, 3000)),
    "held 9": (held(9), (400, 3000)),
    "integrated 0.15": (long_memory(0.15), (800, 6000)),
    "Hurst 0.78 + MA": (mixture((0.6, fractional(0.78)), (0.4, rolling(3))), (800, 6000)),
}

#: Every group, as processes with their lengths.
GROUPS = {
    "panel": {name: (process, (100, 365, 2000, 20000)) for name, process in PANEL.items()},
    "hard": HARD,
    "long memory": LONG,
    "held out": HELD_OUT,
}


def ar1(rng, n, phi):
    return signal.lfilter([np.sqrt(1 - phi**2)], [1, -phi], rng.standard_normal(n + 200))[200:]


def clustered(sizes, icc, columns=1, seed=0):
    rng = np.random.default_rng(seed)
    groups = np.arange(len(sizes)).repeat(sizes)
    shared = rng.normal(size=(len(sizes), columns))[groups]
    return icc**0.5 * shared + (1 - icc) ** 0.5 * rng.normal(size=shared.shape), groups
