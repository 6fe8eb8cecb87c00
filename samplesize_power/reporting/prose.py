"""The sentences in which a plan is written into a protocol."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import samplesize_power
from samplesize_power.reporting.report import format_days, format_value

#: One design's figures, by the names of a plan's attributes. Only `alternative` is text.
Figures = Mapping[str, float]

_SIDES = {
    "two-sided": "two-sided ",
    "larger": "one-sided, upper-tailed ",
    "smaller": "one-sided, lower-tailed ",
}
#: The attributes that a note may name in place of their values.
_FIGURE = re.compile(r"\b\w+_(alpha|power)\b")
#: What is best about a solved quantity other than the size.
_EXTREMES = {
    "alpha": "strictest level",
    "ratio": "smallest control group",
    "size": "least number of measurements",
    "k_groups": "largest number of groups",
    "n_bins": "largest number of bins",
    "df_num": "largest number of constraints",
    "df_denom": "largest number of constraints",
    "vc_dim": "largest VC dimension",
}
#: A sentence for each further figure that a plan may have.
_DETAILS = {
    "n_events": "The study is expected to see {} events.",
    "population": "The population numbers {}.",
    "n_bins": "The counts fall into {} bins.",
    "ddof": "Fitted parameters take {} of their degrees of freedom.",
    "vc_dim": "The classifiers have a VC dimension of {}.",
    "epsilon": "Box's epsilon is then {}.",
    "critical": "The critical distance is {}.",
    "nominal_alpha": "To hold its level, the test rejects only at a p-value of at most {}.",
    "true_alpha": "The true level of the test is {}.",
}


class Terms(NamedTuple):
    """What a model's quantities are called in a paragraph or a figure.

    Attributes
    ----------
    test, effect, units : str
        Such as "log-rank test", "hazard ratio" and "subjects".
    estimate : str
        What a margin is for, where that is not the effect.
    chance : str
        What the power is, where it is no single test's.
    scope, level : str
        What follows the power, as " for every arm" does, and what alpha is.
    has_dropout : bool
        Whether the model allows for dropout by itself.
    """

    test: str = "test"
    effect: str = "effect"
    units: str = "observations"
    estimate: str = ""
    chance: str = "power"
    scope: str = ""
    level: str = "significance level"
    has_dropout: bool = False


class Remark(str):
    """A note on reading a plan or on using the package, which a protocol leaves out."""

    __slots__ = ()


def percent(share: float) -> str:
    """Write a chance to a tenth of a percent, or to as many digits as keep it from 100%."""
    digits = next((n for n in range(1, 5) if 0 < round(100 * share, n) < 100), None)
    if digits is None:
        return "over 99.999%" if share > 0.5 else "under 0.001%"
    return f"{round(100 * share, digits):g}%"


def sizes(f: Figures, units: str) -> str:
    """Write a study's size, with its groups and clusters."""
    text = f"{format_value(f['nobs'])} {units}".removesuffix("s" if f["nobs"] == 1 else "")
    if f.get("size", 1) != 1:
        text += f" with {rounded(f['size'])} measurements a period"
    if "n_clusters" in f:
        text += f" in {format_value(f['n_clusters'])} clusters"
    if "nobs_per_group" in f and f["nobs_per_group"] != f["nobs"]:
        groups = round(f["nobs"] / f["nobs_per_group"])
        each = rounded(f["nobs_per_group"]) + " on average" * bool(f["nobs_per_group"] % 1)
        return f"{text} ({each} in each of {groups} groups)"
    if not f.get("nobs2"):
        return text
    first, second = format_value(f["nobs1"]), format_value(f["nobs2"])
    if (arms := round((f["nobs"] - f["nobs2"]) / f["nobs1"])) > 1:
        return f"{text} ({first} in each of {arms} treated arms, and {second} controls)"
    if first == second:
        return f"{text} ({first} in each group)"
    return f"{text} ({first} in the treated group and {second} in the control)"


def size_range(low: float, high: float) -> str:
    """Write a range of sizes, which may have no upper end."""
    least, most = format_value(float(low)), format_value(float(high))
    return f"{least} or more" if most == "inf" else f"{least} to {most}"


def promise(f: Figures, terms: Terms, is_equivalence: bool = False) -> str:
    """Say what a design achieves, as a clause."""
    df, effect = _degrees_of_freedom(f), rounded(f.get("effect_size", 0))
    if "margin" in f:
        return (
            f"the {terms.estimate or terms.effect} will be estimated to within "
            f"{rounded(f['margin'])} with {percent(1 - f['alpha'])} confidence{df}"
            + f", if it is near {effect}"
            * ("effect_size" in f)
        )
    level = f"at a {terms.level} of {rounded(f['alpha'])}"
    reached = f"{percent(f['power'])} {terms.chance}{terms.scope}"
    if is_equivalence:
        test = f"{terms.test}{df}, made one-sided at each limit {level},"
        claim = f"the {test} has {reached} to show equivalence"
    else:
        sides = "" if f.get("df_num", 1) > 1 else _SIDES.get(str(f.get("alternative")), "")
        claim = f"the {sides}{terms.test}{df} has {reached} {level}"
    return f"{claim}, if the true {terms.effect} is {effect}"


def _degrees_of_freedom(f: Figures) -> str:
    if (df := f.get("df_denom", f.get("df"))) is None:
        return ""
    first = f"{rounded(f['df_num'])} and " if "df_denom" in f or f.get("df_num", 1) > 1 else ""
    return f" on {first}{rounded(df)} degrees of freedom"


def choice(unknown: str, asked: Figures) -> Iterator[str]:
    """Say which figure was solved for, and to what end."""
    if "power" in asked:
        target = f"the target of {percent(asked['power'])}"
    elif "margin" in asked:
        target = f"the target of {format_value(asked['margin'])}"
    else:
        return
    if unknown == "effect_size":
        yield f"That is the limiting effect for {target}."
    elif unknown in _EXTREMES:
        yield f"That is the {_EXTREMES[unknown]} that meets {target}."
    else:
        yield f"The size was chosen to meet {target}."


def assumptions(notes: Sequence[str], f: Figures) -> Iterator[str]:
    """Give a plan's notes but for its remarks, with figures in place of the names of attributes."""
    for note in notes:
        if not isinstance(note, Remark):
            named = _FIGURE.sub(lambda x: rounded(f[x[0]]) if x[0] in f else x[0], note)
            yield named.replace("the plan's df", "those degrees of freedom")


def details(f: Figures, terms: Terms) -> Iterator[str]:
    """Give the further figures that the analysis or the size rests on."""
    for name, sentence in _DETAILS.items():
        if f.get(name, 0) > 0 and (name, f[name]) != ("nominal_alpha", f.get("alpha")):
            yield sentence.format(rounded(f[name]))
    if abs(f.get("inflation", 1) - 1) > 1e-9:
        yield f"At this size, dependence multiplies the variance by {rounded(f['inflation'])}."
    if "pilot_nobs" in f:
        yield f"The pilot has {format_value(f['pilot_nobs'])} such {terms.units}."
    if f.get("nobs_low") != f.get("nobs_high"):
        span = size_range(f["nobs_low"], f["nobs_high"])
        yield f"That size rests on an estimate, and a 95% range for it is {span}."
    if f.get("additional_nobs"):
        more = format_value(f["additional_nobs"])
        yield f"The pilot counts toward it, which leaves {more} to collect."
    if f.get("duration", 0) > 0:
        yield f"The planned {terms.units} span {format_days(f['duration'])}."


def enrolment(f: Figures | None, terms: Terms) -> Iterator[str]:
    """Say how dropout is allowed for, and how long enrolment takes."""
    if f is not None and "prevalence" in f:
        share = f"a prevalence of {format_value(f['prevalence'])}"
        share += f" and {percent(f['dropout'])} dropout" if f["dropout"] else ""
        yield f"To allow for {share}, the study will enrol {sizes(f, 'in all')}."
    elif f is not None and f["dropout"]:
        dropout = f"{'a further ' * terms.has_dropout}{percent(f['dropout'])} dropout"
        units = "in all" if terms.units == Terms().units else terms.units
        yield f"To allow for {dropout}, the study will enrol {sizes(f, units)}."
    elif not terms.has_dropout:
        yield f"No allowance is made for {'gaps' if terms.units == 'values' else 'dropout'}."
    if f is not None and "days" in f:
        yield f"At {format_value(f['per_day'])} a day, enrolment takes {f['days']:,} days."


def source(code: str | None = None) -> str:
    """Name the software, and any call that repeats the plan."""
    call = f", as {code}" if code else ""
    return f"The calculation was made with samplesize_power {samplesize_power.__version__}{call}."


def rounded(value: float) -> str:
    """Write a whole number in full, and any other to four digits."""
    return format_value(float(f"{value:.4g}") if value % 1 else value)
