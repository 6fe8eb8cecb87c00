"""The F test of any term of a balanced design, with factors between or within subjects."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np

from samplesize_power._types import Array, Floats, Many, Values
from samplesize_power.data.labels import as_tuples
from samplesize_power.designs.covariance import (
    Structure,
    check_occasions,
    check_structure,
    corr_domain,
    correlation_words,
    correlations,
    read_cov,
)
from samplesize_power.designs.factors import Factors, in_order, read_levels, read_term, term_effects
from samplesize_power.designs.information import BySetting
from samplesize_power.distributions.ancova import count_covariates, over_covariates
from samplesize_power.distributions.noncentral import f_power, noncentrality_guess
from samplesize_power.distributions.sphericity import greenhouse_geisser_power
from samplesize_power.model.estimate import OneGroupModel, Sampling, Spread
from samplesize_power.model.grammar import Basis, refusal
from samplesize_power.model.inquiry import Question
from samplesize_power.model.samples import EqualGroups
from samplesize_power.reporting.prose import Terms
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import (
    NON_NEGATIVE,
    POSITIVE,
    REAL,
    Domain,
    count,
    read_arguments,
)
from samplesize_power.solving.elementwise import where


def _covariates(d: Design, is_within: bool) -> Floats:
    """Return how many covariates the term's analysis has. They cancel within a subject."""
    return 0.0 if is_within else count_covariates(d)


@dataclass(frozen=True, eq=False, repr=False)
class AnovaPower(OneGroupModel):
    """Power for one term of a factorial, repeated-measures or mixed analysis of variance.

    The effect is Cohen's f of the term, against the standard deviation of one measurement, and
    `cohens_f` gives it from cell means. `nobs` counts subjects, in equal groups.

    Parameters
    ----------
    between, within : mapping, optional
        The number of levels of each factor, by name. A subject is in one group of the factors
        `between`, and is measured on every occasion of those `within`, at most 400.
    term : str, optional
        The factor to test, or an interaction such as ``"arm:visit"``. By default, the highest.
    corr : float or array_like, optional
        The correlation of two measurements on one subject. Factors `within` need this or `cov`.
    structure : {"exchangeable", "ar1"}
        Whether all occasions correlate alike, or by `corr` to the power of the occasions apart.
    cov : array_like, optional
        The covariance matrix of a subject's occasions, with the last factor fastest.
    means : array_like, optional
        Cell means, as for `cohens_f`. Only their pattern counts, and only with ``"ar1"`` or `cov`.
        By default it is the one that is hardest to detect: under ``"ar1"``, a gradual change.
    r2 : float or array_like
        The share of the variance of a subject's mean that covariates of the subject explain.
    n_covariates : int or array_like, optional
        Their number; by default one where `r2` is above 0.
    null : float or array_like
        For a term with one degree of freedom, f under the null. Such a term's f has a sign: it is
        half the difference of two levels, in standard deviations.
    equivalence : pair, optional
        For such a term, the limits on f that two one-sided tests are to exclude.
    dependence : None
        Not taken: `corr` states it.

    See Also
    --------
    LongitudinalPower : Two arms over visits, with dropout.

    Notes
    -----
    With k occasions of equal correlation, the noncentrality is ``f**2 * nobs * k / (1 - corr)`` for
    a term with a factor within subjects, and ``f**2 * nobs * k / (1 + (k - 1) * corr)`` otherwise.
    With ``"ar1"`` or `cov`, the test is Greenhouse and Geisser's. Covariates are random and normal.

    References
    ----------
    The source of pyglimmpse 0.0.33, ``unirep.py``, for Muller, Edwards, Simpson and Taylor's
    approximation to the power of the Greenhouse-Geisser test.

    Examples
    --------
    >>> anova = AnovaPower(between={"arm": 2}, within={"visit": 3}, term="arm:visit", corr=0.5)
    >>> f = anova.cohens_f([[50, 50, 50], [50, 53, 56]], std=8)
    >>> plan = anova.plan(effect_size=f, alpha=0.05, power=0.8)
    >>> plan.nobs, plan.nobs_per_group
    (72, 36)
    """

    between: Mapping[str, int] | None = None
    within: Mapping[str, int] | None = None
    term: str | None = None
    corr: Values | None = None
    _: KW_ONLY
    structure: Structure = "exchangeable"
    cov: Values | None = None
    means: Values | None = None
    r2: Values = 0
    n_covariates: Values | None = None
    k_groups: int = field(init=False, repr=False)
    occasions: int = field(init=False, repr=False)
    df_num: int = field(init=False, repr=False)
    is_within: bool = field(init=False, repr=False)

    _sample: ClassVar = EqualGroups()
    _domains: ClassVar = {
        **OneGroupModel._domains,
        "corr": corr_domain,
        "r2": Domain(0, 1, "[)"),
        "n_covariates": lambda r2: count(where(r2 > 0, 1.0, 0.0), whole=True),
        "effect_size": lambda df_num: REAL if df_num == 1 else NON_NEGATIVE,
        "nobs": lambda d, k_groups: count(k_groups + d.call(_covariates) + 1),
    }
    _read_dependence = refusal("state the correlation of a subject's measurements by corr.")

    @property
    def _terms(self) -> Terms:
        return Terms("F test", f"effect of {self._term} (Cohen's f)", "subjects")

    def __post_init__(self) -> None:
        between, within = self._layout
        check_occasions("within", within.cells)
        if within.levels or self.corr is not None or self.cov is not None:
            check_structure(self.structure, self.corr, self.cov)
        vars(self).update(
            between=between.levels or None,
            within=within.levels or None,
            cov=None if self.cov is None else as_tuples(read_cov(self.cov, within.cells)),
            k_groups=between.cells,
            occasions=within.cells,
            df_num=between.df * within.df,
            is_within=within.in_term,
        )
        if self.means is not None and self._pattern is not None:
            vars(self)["means"] = as_tuples(in_order(self.means, between, within))
        if self.equivalence is not None or self._has_null():
            self._check_one_contrast("take null or equivalence")
        super().__post_init__()

    @cached_property
    def _layout(self) -> tuple[Factors, Factors]:
        between, within = read_levels("between", self.between), read_levels("within", self.within)
        term = read_term(self.term, between, within)
        return Factors(between, term), Factors(within, term)

    @cached_property
    def _pattern(self) -> Array | None:
        """The term's effects, scaled to a sum of squares of 1."""
        if self.means is None:
            return None
        if not (effects := term_effects(self.means, *self._layout)).any():
            raise ValueError(f"means has no effect of the term {self._term}, so it has no pattern.")
        return effects / np.linalg.norm(effects)

    @property
    def _term(self) -> str:
        return ":".join(name for each in self._layout for name in each.levels if name in each.term)

    @property
    def _is_spherical(self) -> bool:
        return self._layout[1].df == 1 or (self.cov is None and self.structure == "exchangeable")

    def _check_one_contrast(self, asked: str) -> None:
        if self.df_num > 1:
            raise ValueError(
                f"The term {self._term} has {self.df_num} degrees of freedom, so it cannot "
                f"{asked}, as a single contrast can. Plan one whose factors have two levels, or "
                "use LongitudinalPower."
            )

    def cohens_f(self, means: Values, std: Values | None = None) -> float | Many:
        """Return the term's effect size in a table of cell means.

        Parameters
        ----------
        means : array_like
            A row for each group and a column for each occasion, with the last factor fastest. It
            may also be flat, or have an axis for each factor. Axes or index levels that are
            named after the factors may come in any order.
        std : float or array_like, optional
            The standard deviation of one measurement within a cell, before any covariate. With
            `cov` it is by default the root of the mean variance.

        Returns
        -------
        float or array_like
            The root mean square of the term's effects over `std`, shaped like `std`. Where the
            model has a `null` or `equivalence`, it has the sign of the second level less the first.

        Examples
        --------
        >>> AnovaPower(between={"dose": 2, "diet": 2}).cohens_f([[10, 11], [10, 15]], std=4)
        0.25
        """
        if std is None and self.cov is None:
            raise ValueError("Give std, the standard deviation of one measurement.")
        std = np.sqrt(np.diagonal(np.asarray(self.cov)).mean()) if std is None else std
        d, layout = read_arguments({"std": POSITIVE}, std=std)
        effects = term_effects(means, *self._layout)
        spread = np.sqrt(np.mean(effects**2))
        if self._is_shifted:
            spread = np.copysign(spread, effects[-1, -1])
        return layout.restore(spread / d.std, "effect_size")

    @cached_property
    def _variances(self) -> BySetting:
        return BySetting(self._contrast_variances, self.occasions**2)

    def _contrast_variances(self, corr: Array) -> tuple[Array, Array, Array]:
        """Return the contrasts' mean variance, Box's epsilon, and the effect's variance over it."""
        within, cov = self._layout[1], correlations(corr, self.occasions, self.structure)
        if self.cov is not None:
            cov = np.array([self.cov]) / np.diagonal(np.asarray(self.cov)).mean()
        projection = within.project(np.eye(self.occasions))
        cov = projection @ cov @ projection
        mean = np.trace(cov, axis1=1, axis2=2) / within.df
        if self._is_spherical:
            return mean, np.ones_like(mean), np.ones_like(mean)
        if (pattern := self._pattern) is None:
            along = np.linalg.eigvalsh(cov)[:, -1]
        else:
            along = (cov * (pattern.T @ pattern)).sum(axis=(1, 2))
        return mean, within.df * mean**2 / (cov**2).sum(axis=(1, 2)), along / mean

    def _sampling(self, d: Design, nobs: Floats, corr: Floats | None, r2: Floats) -> Sampling:
        variance = self._variances(0.0 if corr is None else corr)[0]
        unexplained = 1.0 if self.is_within else 1 - r2
        df = (nobs - self.k_groups - d.call(_covariates)) * self._layout[1].df
        return Sampling(np.sqrt(variance * unexplained / (self.occasions * nobs)), df)

    def _spread(self, question: Question, study_df: Floats | None, d: Design) -> Sampling:
        error, df = self._plain(question, d)[:2]
        return Sampling(error * np.sqrt(1 + d.call(_covariates) / df), df)

    def _power_by(self, spread: Spread, d: Design) -> Floats:
        if self.df_num == 1:
            return super()._power_by(spread, d)
        if d.alternative != "two-sided":
            self._check_one_contrast(f"take alternative={d.alternative!r}")
        error, df = spread(d)[:2]
        return f_power((d.effect_size / error) ** 2, float(self.df_num), df, d.alpha)

    def _power(self, d: Design, study_df: Floats | None = None) -> Floats:
        error, df = self._plain("power", d)[:2]
        if self._is_spherical or d.alternative != "two-sided":
            power = partial(self._power_at_share, error, df, d)
            return over_covariates(power, self.df_num, df, d.call(_covariates))
        between, within = self._layout
        _, epsilon, along = self._variances(0.0 if d.corr is None else d.corr)
        sizes = between.df, within.df, df / within.df
        return greenhouse_geisser_power(
            (d.effect_size / error) ** 2, *sizes, epsilon, along, d.alpha
        )

    def _power_at_share(self, error: Floats, df: Floats, d: Design, share: Floats) -> Floats:
        return self._power_by(lambda _: Sampling(error / np.sqrt(share), df), d)

    def _formula(self, question: Question) -> tuple[str, Callable[..., Floats]]:
        if question == "precision":
            self._check_one_contrast("have a margin")
        return super()._formula(question)

    def _for_looks(self) -> Self:
        self._check_one_contrast("have interim looks")
        return self

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        if self.df_num == 1:
            return super()._guess(question, unknown, d)
        if unknown == "alpha":
            return None
        noncentrality, cost = noncentrality_guess(float(self.df_num), d)
        error, df = self._spread(question, None, d if unknown != "nobs" else d.replace(nobs=1e9))[
            :2
        ]
        if unknown == "nobs":
            return 1e9 * noncentrality * (error / d.effect_size) ** 2 + cost / self._layout[1].df
        return error * np.sqrt(noncentrality * (1 + cost / df))

    @property
    def _refinement(self) -> str:
        if not self._is_spherical:
            return "Greenhouse-Geisser correction"
        is_adjusted = np.any(self.r2) or np.any(self.n_covariates)
        return "random covariates" if is_adjusted and not self.is_within else ""

    def _extras(self, corr: Floats | None) -> dict[str, Floats]:
        extras: dict[str, Floats] = {"df_num": self.df_num}
        if not self._is_spherical:
            extras["epsilon"] = self._variances(0.0 if corr is None else corr)[1]
        return extras

    def _basis(self, question: Question) -> Basis:
        between, within = self._layout
        design = [f"are divided equally among the groups of {between}"] * bool(between.levels)
        design += [f"are measured on every occasion of {within}"] * bool(within.levels)
        spread = "have the same variance in every cell"
        if self.cov is not None:
            spread = f"have the covariance {format_setting(self.cov)} in every group"
        elif within.levels:
            spread += f", and {correlation_words(self.corr, self.structure, 'occasion')}"
        notes = [f"Subjects {', and '.join(design)}.", f"The measurements are normal and {spread}."]
        notes += self._covariate_notes() + self._analysis()
        is_exact = self._is_spherical and question == "power"
        return Basis(notes, "exact" if is_exact else "approximate", "The subjects are independent.")

    def _covariate_notes(self) -> list[str]:
        if not (np.any(self.r2) or np.any(self.n_covariates)):
            return []
        if self.is_within:
            return ["The covariates cancel within a subject, and are left out of this term's test."]
        number = format_setting(1 if self.n_covariates is None else self.n_covariates)
        return [
            f"The analysis adjusts for normal covariates, {number} in number, which explain "
            f"{format_setting(self.r2)} of the variance between subjects."
        ]

    def _analysis(self) -> list[str]:
        between, within = self._layout
        test = f"The analysis is the F test of {self._term}"
        if not self._is_spherical:
            pattern = "that is hardest to detect"
            if self.means is not None:
                pattern = f"of the means {format_setting(self.means)}"
            return [
                f"{test} in a repeated-measures ANOVA, with the Greenhouse-Geisser correction.",
                f"The effect has the pattern {pattern}.",
            ]
        if not between.levels:
            return [f"{test} by statsmodels' AnovaRM, with no correction for sphericity."]
        if self.is_within:
            return [f"{test} in a repeated-measures ANOVA, with no correction for sphericity."]
        terms = " * ".join(f"C({name}, Sum)" for name in between.levels)
        terms += " + covariates" * bool(self._refinement)
        outcome = ", where y is each subject's mean" * bool(within.levels)
        return [f"{test} by statsmodels' anova_lm(ols('y ~ {terms}', data).fit(), typ=3){outcome}."]
