import numpy as np
from scipy.special import ndtr

from samplesize_power.solving.noisy_search import noisy_root


def test_a_power_near_1_is_found_however_the_runs_fall():
    def root(seed):
        def curve(nobs, share):
            runs, rng = int(400 * share), np.random.default_rng([seed, int(nobs)])
            return rng.binomial(runs, ndtr(np.sqrt(nobs / 8) - 1.96)) / runs

        return noisy_root(curve, 0.999, 50, 2, 1e6, True)

    roots = np.array(list(map(root, range(500))))
    assert ((roots > 130) & (roots < 400)).all()  # the true one is 204
