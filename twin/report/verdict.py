"""Which policy kept the link best, in words that claim no more than the intervals allow."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from twin.report.compared import LOSS, OVERHEAD, TIE, Compared, Comparison, Estimate, Metric

Outcome = Literal["significant", "not significant", "no interval", "tie", "no rival", "no verdict"]


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    headline: str
    sentences: list[str] = field(default_factory=list)
    leaders: list[Compared] = field(default_factory=list)
    """The best realisable policy, or all that tie for it."""
    rival: Compared | None = None
    """The runner-up, unless it is another policy that the leader has not significantly beaten."""
    lead: Estimate | None = None
    """The paired difference from the rival."""


def judge(comparison: Comparison) -> Verdict:
    """A winner must lead every other realisable policy, each with a paired interval that leaves out zero."""
    metric = comparison.metric
    if not comparison.setting.ue_slots:
        return Verdict("no verdict", "No UE was present, so there is nothing to compare")
    if not comparison.realisable:
        reason = "Only idealised policies ran" if comparison.idealised else "No slot could be scored"
        return Verdict("no verdict", f"{reason}, so there is no winner", _bound(comparison))

    best, *others = comparison.realisable
    leads = [(other, lead) for other in others if (lead := best.versus(other, metric))]
    context = [*_against_reference(comparison, best), *_bound(comparison)]
    standing = _standing(best, metric)
    if not leads:
        return Verdict(
            "no rival", f"{best.label} is the only realisable policy", [standing, *context], [best]
        )

    runner_up, lead = leads[0]
    if tied := [other for other, own in leads if abs(own.value) <= TIE]:
        headline = f"{_listed([best, *tied])} tie on {metric.name.lower()}"
        sentences = [_standing(policy, metric) for policy in (*tied[:2], best)]
        return Verdict("tie", headline, [*sentences, *_loss(best, tied[0], metric), *context], [best, *tied])

    margin = f"It leads {runner_up.label} by {_size(lead, metric)}"
    close = [(other, own) for other, own in leads if not own.significant]
    outcome: Outcome
    if lead.interval is None:
        outcome, headline = "no interval", f"{best.label} leads, but no interval can show significance"
        margin += ". Intervals need UEs in at least two drops, and a lead that varies between them."
    elif close:
        outcome, headline = "not significant", f"No clear winner: {best.label} leads within the uncertainty"
        rivals = _listed([other for other, _ in close])
        margin += f". Its lead over {rivals} is not significant; more drops may settle it."
    else:
        feat = "chose beams best" if metric is LOSS else "kept the link best"
        outcome, headline = "significant", f"{best.label} {feat}"
        margin += ". The difference is significant"
        margin += ", as is that from every other realisable policy." if len(leads) > 1 else "."
    sentences = [standing, margin, *_loss(best, runner_up, metric), *context]
    return Verdict(outcome, headline, sentences, [best], *(close or leads)[0])


def judge_sweep(comparisons: Sequence[Comparison], verdicts: Sequence[Verdict]) -> Verdict:
    """Counts the settings that each policy won."""
    total = len(verdicts)
    if total == 1:
        return verdicts[0]
    wins: dict[str, list[Verdict]] = {}
    for verdict in verdicts:
        if verdict.outcome == "significant":
            wins.setdefault(verdict.leaders[0].label, []).append(verdict)
    metric = comparisons[0].metric
    ranked = sorted(wins.items(), key=lambda item: -len(item[1]))
    sentences = []
    for label, won in ranked:
        leads = [abs(verdict.lead.value) for verdict in won if verdict.lead]
        overheads = [own.value for verdict in won if (own := verdict.leaders[0].get(OVERHEAD))]
        sentences.append(
            f"{label} is significantly best in {len(won)} of {total} settings, ahead of the runner-up by "
            f"{_span(leads)} {metric.difference_unit} of {metric.name.lower()}, "
            f"at a pilot overhead of {_span(overheads)}%."
        )
    leading = Counter(own.leaders[0].label for own in verdicts if own.rival and own.outcome != "significant")
    sentences += [
        f"{label} leads without significance in {count} of {total} settings."
        for label, count in leading.most_common()
    ]
    sentences += _sweep_against_reference(comparisons)
    others = Counter(verdict.outcome for verdict in verdicts if verdict.outcome != "significant")
    sentences += [
        f"In {count} of {total} settings, {_UNDECIDED[kind]}."
        for kind, count in others.items()
        if kind in _UNDECIDED
    ]
    if not ranked:
        outcome = others.most_common(1)[0][0]
        return Verdict(outcome, f"No clear winner in any of the {total} settings", sentences)
    if len(ranked) > 1:
        return Verdict("significant", "The best policy depends on the setting", sentences)
    label, won = ranked[0]
    share = "all" if len(won) == total else f"{len(won)} of"
    return Verdict("significant", f"{label} kept the link best in {share} {total} settings", sentences)


def _sweep_against_reference(comparisons: Sequence[Comparison]) -> list[str]:
    """A close race for first place must not hide that its leaders beat the baseline."""
    gains = [
        abs(gain.value)
        for own in comparisons
        if own.reference in own.realisable
        and (gain := own.realisable[0].versus(own.reference, own.metric))
        and gain.significant
    ]
    if not gains:
        return []
    return [
        f"The leader is significantly ahead of persistence in {len(gains)} of {len(comparisons)} settings, "
        f"by {_span(gains)} {comparisons[0].metric.difference_unit}."
    ]


_UNDECIDED = {
    "no interval": "the lead has no interval",
    "tie": "the best policies tie",
    "no rival": "only one realisable policy ran",
    "no verdict": "there is no realisable policy or no UE to judge",
}


def number(value: float, digits: int = 2, sign: str = "") -> str:
    """With more digits where fewer would show a small figure as zero."""
    if abs(value) <= TIE:
        return f"{0:.{digits}f}"
    while digits < 6 and not round(value, digits):
        digits += 1
    return f"{value:{sign},.{digits}f}".replace("-", "\N{MINUS SIGN}")


def _span(values: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys((number(min(values)), number(max(values)))))


def _listed(policies: Sequence[Compared]) -> str:
    labels = [policy.label for policy in policies]
    if len(labels) > 4:
        labels[3:] = [f"{len(labels) - 3} others"]
    return " and ".join(filter(None, (", ".join(labels[:-1]), labels[-1])))


def _amount(policy: Compared, metric: Metric) -> str:
    estimate = policy.get(metric)
    assert estimate is not None
    return f"a {metric.name.lower()} of {number(estimate.value)}{' ' * (metric.unit != '%')}{metric.unit}"


def _standing(policy: Compared, metric: Metric) -> str:
    cost = f", at {_amount(policy, OVERHEAD)}" if policy.get(OVERHEAD) else ""
    return f"{policy.label} has {_amount(policy, metric)}{cost}."


def _size(difference: Estimate, metric: Metric) -> str:
    """Without its sign, which the sentence gives."""
    text = f"{number(abs(difference.value))} {metric.difference_unit}"
    if difference.interval is None:
        return text
    low, high = sorted(end if difference.value > 0 else -end for end in difference.interval)
    return f"{text} (paired 95% interval {number(low)} to {number(high)})"


def _differs(policy: Compared, other: Compared, metric: Metric) -> list[str]:
    difference = policy.versus(other, metric)
    if difference is None or abs(difference.value) <= TIE:
        return []
    side = "higher" if difference.value > 0 else "lower"
    doubt = ", which is not significant" if difference.interval and not difference.significant else ""
    return [
        f"Its {metric.name.lower()} is {side} than that of {other.label} "
        f"by {_size(difference, metric)}{doubt}."
    ]


def _loss(best: Compared, rival: Compared, metric: Metric) -> list[str]:
    return [] if metric is LOSS else _differs(best, rival, LOSS)


def _against_reference(comparison: Comparison, best: Compared) -> list[str]:
    reference = comparison.reference
    if reference is None or reference in comparison.realisable[:2]:
        return []
    return _differs(best, reference, comparison.metric)


def _bound(comparison: Comparison) -> list[str]:
    return [
        f"Idealised policies are bounds, and cannot win: the best of them, {policy.label}, has "
        f"{_amount(policy, comparison.metric)}."
        for policy in comparison.idealised[:1]
    ]
