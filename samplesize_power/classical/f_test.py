"""The F test of some of a linear model's coefficients."""

from dataclasses import dataclass
from typing import ClassVar

from samplesize_power._types import Floats, Many, Values, broadcasts
from samplesize_power.distributions.noncentral import ALPHA, f_power, noncentrality_guess
from samplesize_power.model.grammar import DOMAINS, Basis, PowerModel, refusal
from samplesize_power.model.inquiry import Question
from samplesize_power.model.samples import OneSample
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import NON_NEGATIVE, Domain, count


@dataclass(frozen=True, eq=False, repr=False)
class FTestPowerF2(PowerModel):
    """Power of the F test of linear restrictions, for Cohen's f squared.

    It takes no `dependence`, which differs by coefficient: use `RegressionPower` for that.

    Examples
    --------
    >>> FTestPowerF2().solve_power(effect_size=0.15, df_num=3, alpha=0.05, power=0.8)
    72.70582...
    """

    _sample: ClassVar = OneSample("df_denom")
    _read_dependence = refusal(
        "each coefficient has a factor of its own. Use RegressionPower on a fitted pilot."
    )
    _domains: ClassVar = {
        **DOMAINS,
        "alpha": ALPHA,
        "effect_size": NON_NEGATIVE,
        "df_num": count(1, 1e7, helps=False),
        "df_denom": count(1),
        "ncc": Domain(-2),
    }

    def _power(
        self, effect_size: Floats, df_num: Floats, df_denom: Floats, alpha: Floats, ncc: Floats
    ) -> Floats:
        return f_power(effect_size * (df_denom + df_num + ncc), df_num, df_denom, alpha)

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        if unknown not in ("df_denom", "effect_size"):
            return None
        noncentrality, cost = noncentrality_guess(d.df_num, d)
        if unknown == "df_denom":
            return noncentrality / d.effect_size + cost - d.df_num - d.ncc
        return noncentrality / (d.df_denom + d.df_num + d.ncc) * (1 + cost / d.df_denom)

    @broadcasts
    def power(
        self, effect_size: Values, df_num: Values, df_denom: Values, alpha: Values, ncc: Values = 1
    ) -> float | Many:
        """Return the power of a design. The arguments are those of `solve_power`."""
        return self.solve_power(effect_size, df_num, df_denom, alpha, None, ncc)

    @broadcasts
    def solve_power(
        self,
        effect_size: Values | None = None,
        df_num: Values | None = None,
        df_denom: Values | None = None,
        alpha: Values | None = None,
        power: Values | None = None,
        ncc: Values = 1,
    ) -> float | Many:
        """Solve for the one of effect size, degrees of freedom, alpha and power that is None.

        Parameters
        ----------
        effect_size : float or array_like, optional
            Cohen's f squared: the variance that the tested terms explain over the residual one.
        df_num : float or array_like, optional
            The number of restrictions. Solved for, it is the most that can be afforded.
        df_denom : float or array_like, optional
            The residual degrees of freedom.
        alpha, power : float or array_like, optional
            The significance level, and the chance of detecting the effect.
        ncc : float or array_like
            The number of coefficients not under test, so that the sample has
            ``df_num + df_denom + ncc`` observations.

        Returns
        -------
        float or array_like
            The unknown, shaped and labelled like the arguments.
        """
        if ncc is None:
            raise ValueError("ncc cannot be solved for: give the number of untested coefficients.")
        return self._answer(
            "power",
            effect_size=effect_size,
            df_num=df_num,
            df_denom=df_denom,
            alpha=alpha,
            power=power,
            ncc=ncc,
        )

    def _extras(self, df_num: Floats, df_denom: Floats, ncc: Floats) -> dict[str, Floats]:
        return {"nobs": df_denom + df_num + ncc}

    def _basis(self, question: Question) -> Basis:
        return Basis(
            ["The regressors are fixed, and the errors are normal with one variance."], "exact"
        )
