"""Which policy is best in each main figure: a table, and a sentence that claims no more than it shows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from twin.report import quantities as q
from twin.report.compared import Compared, Comparison
from twin.report.quantities import TIE, Estimate, Metric, number
from twin.report.table import Cell, Column, Number, Table, Text

Outcome = Literal["significant", "in every drop", "not significant", "no interval", "tie"]
CLEAR = ("significant", "in every drop")

_EQUAL_AIRTIME = 0.01
"""Overheads within this share of each other come from one schedule, a little shifted by interruptions."""
_ALL, _BEST = "the policies", "the best policies"
_NOTE = (
    "Only realisable policies compete. A policy is clearly behind if its paired 95% interval against a better"
    " one leaves out zero, or if its pilot overhead is higher by the same amount in every drop."
)


@dataclass(frozen=True)
class Verdict:
    sentence: str
    table: Table | None = None


@dataclass(frozen=True)
class Standing:
    """The realisable policies of one setting, by one figure."""

    metric: Metric
    ranked: list[Compared]
    leaders: list[Compared]
    """The best, or all that tie for it."""
    behind: dict[Compared, Compared]
    """Each policy that is clearly worse than some other, and the best such other."""
    outcome: Outcome

    @property
    def won(self) -> bool:
        return self.outcome in CLEAR

    @property
    def behind_text(self) -> list[str]:
        return [
            policy.label + f" (behind {better.label})" * (better not in self.leaders)
            for policy, better in self.behind.items()
        ]


def judge_lead(metric: Metric, lead: Estimate | None, worse: Estimate | None) -> Outcome:
    """`lead` is the paired difference between two policies or settings, and `worse` the figure of one."""
    if lead is None or worse is None:
        return "no interval"
    if abs(lead.value) <= max(TIE, _EQUAL_AIRTIME * worse.value * (metric is q.OVERHEAD)):
        return "tie"
    if lead.significant:
        return "significant"
    varies = lead.interval and lead.interval[1] - lead.interval[0] > 1e-9
    if metric is q.OVERHEAD and worse.interval and not varies:
        return "in every drop"
    return "not significant" if lead.interval else "no interval"


def standings(comparison: Comparison) -> list[Standing]:
    """For each main figure that at least two realisable policies have."""
    metrics = [q.CONTINUITY, q.LOSS, q.OVERHEAD] if comparison.closed_loop else [q.LOSS, q.TOP1, q.OVERHEAD]
    metrics += comparison.exercised([q.AVOIDABLE, q.HANDOVERS]) if comparison.has_cells else []
    metrics += [q.UE_THROUGHPUT] * comparison.rules_differ
    return [standing for metric in metrics if (standing := _standing(comparison.realisable, metric))]


def _standing(policies: Sequence[Compared], metric: Metric) -> Standing | None:
    """A winner must lead every other policy, each with a paired interval that leaves out zero."""
    figures = {policy: own for policy in policies if (own := policy.get(metric))}
    ranked = sorted(figures, key=lambda policy: metric.cost(figures[policy]))
    if len(ranked) < 2:
        return None

    def outcome(better: Compared, worse: Compared) -> Outcome:
        return judge_lead(metric, better.versus(worse, metric), figures[worse])

    behind = {}
    for place, policy in enumerate(ranked):
        ahead = (own for own in ranked[:place] if outcome(own, policy) in CLEAR)
        if better := next(ahead, None):
            behind[policy] = better
    outcomes = {policy: outcome(ranked[0], policy) for policy in ranked[1:]}
    leaders = [ranked[0], *(policy for policy, own in outcomes.items() if own == "tie")]
    weakest_first: list[Outcome] = ["tie", "no interval", "not significant", "in every drop", "significant"]
    return Standing(metric, ranked, leaders, behind, min(outcomes.values(), key=weakest_first.index))


def judge(comparison: Comparison, name: str = "verdict") -> Verdict:
    if not (own := standings(comparison)):
        return Verdict(_no_contest(comparison))
    nouns: dict[tuple[str, str], list[str]] = {}
    for standing in own:
        nouns.setdefault(_clause(standing), []).append(standing.metric.noun)
    clauses: dict[str, list[str]] = {}
    for (subject, predicate), each in nouns.items():
        clauses.setdefault(subject, []).append(predicate.replace("{}", listed(each, 6), 1))
    if untested := [each.metric.noun for each in own if each.outcome == "no interval"]:
        clauses["no interval"] = [f"can test the lead in {listed(untested, 6)}"]
    columns = [
        *(Column("Figure"), Column("Leader"), Column("Its figure", numeric=True), Column("Runner-up")),
        *(Column("Difference", numeric=True), Column("Lead"), Column("Clearly behind")),
    ]
    note = _NOTE
    for bound in comparison.idealised[:1]:
        amount = bound.get(comparison.metric) or Estimate(0, None)
        note += f" The best idealised one, {bound.label}, has a {comparison.metric.noun} of"
        note += f" {comparison.metric.with_unit(number(amount.value))}."
    table = Table(name, "Which policy is best?", columns, list(map(_row, own)), note)
    return Verdict(_sentence(clauses), table)


def _no_contest(comparison: Comparison) -> str:
    if not comparison.setting.ue_slots:
        return "No UE was present, so there is nothing to compare."
    if comparison.realisable:
        return f"{comparison.realisable[0].label} is the only realisable policy."
    reason = "Only idealised policies ran" if comparison.idealised else "No slot could be scored"
    return f"{reason}, so there is no winner."


def _clause(standing: Standing) -> tuple[str, str]:
    """The subject, and what is said of it, with braces for the figure's name."""
    leaders, behind = listed(own.label for own in standing.leaders), standing.behind_text
    if standing.won:
        return leaders, "is clearly best in {}"
    where = f"{listed(behind)} {'are' if len(behind) > 1 else 'is'} clearly behind"
    if standing.outcome == "tie":
        subject, place = (_ALL, "") if standing.leaders == standing.ranked else (leaders, "for first ")
        return subject, f"tie {place}in {{}}" + f", where {where}" * bool(behind)
    doubt = ", but not significantly" * (standing.outcome == "not significant")
    return leaders, "leads in {}" + (f", where only {where}" if behind else doubt)


def _sentence(clauses: dict[str, list[str]]) -> str:
    """From what is said of each subject. A policy's name keeps its case."""
    text = "; ".join(f"{subject} {', and '.join(said)}" for subject, said in clauses.items())
    return (text[0].upper() + text[1:] if next(iter(clauses)) in (_ALL, _BEST) else text) + "."


def _row(standing: Standing) -> list[Cell]:
    metric, (best, second, *_) = standing.metric, standing.ranked
    return [
        Text(metric.label),
        Text.of(best),
        Number.of(best.get(metric), metric),
        Text.of(second),
        Number.of(best.versus(second, metric), metric, "+"),
        Text(standing.outcome),
        Text(listed(standing.behind_text, 6) or "none"),
    ]


def judge_sweep(comparisons: Sequence[Comparison]) -> Verdict:
    """Counts the settings in which each policy leads, wins and is behind."""
    by_metric: dict[Metric, list[Standing]] = {}
    for comparison in comparisons:
        for standing in standings(comparison):
            by_metric.setdefault(standing.metric, []).append(standing)
    if not by_metric:
        if len({own.realisable[0].key for own in comparisons if own.realisable}) > 1:
            return Verdict("No setting has two realisable policies to compare.")
        return Verdict(_no_contest(max(comparisons, key=lambda own: len(own.realisable + own.idealised))))
    total, rows = len(comparisons), []
    places: dict[tuple[str, str], list[str]] = {}
    for metric, own in by_metric.items():
        leads = Counter(each.leaders[0].label for each in own if each.outcome != "tie")
        wins = Counter(each.leaders[0].label for each in own if each.won)
        behind = Counter(policy.label for each in own for policy in each.behind)
        ties = len(own) - leads.total()
        leading = _counted(leads) + [f"a tie in {ties}"] * bool(ties)
        texts = ("; ".join(parts) or "none" for parts in (leading, _counted(wins), _counted(behind)))
        rows.append([Text(metric.name), *map(Text, texts)])
        if leads:
            label, count = max(leads.items(), key=lambda item: (item[1], wins[item[0]]))
            share = f"all {total}" if count == total else f"{count} of {total}"
            clearly = "all" if wins[label] == total else str(wins[label] or "none")
            if rivals := _counted(wins - Counter({label: total})):
                clearly += f", against {listed(rivals)}"
            places.setdefault((label, "leads"), []).append(
                f"in {metric.noun} in {share} settings (clearly in {clearly})"
            )
        else:
            subject = _ALL if all(each.leaders == each.ranked for each in own) else _BEST
            places.setdefault((subject, "tie"), []).append(f"in {metric.noun}")
    clauses = {subject: [f"{verb} {listed(parts, 6)}"] for (subject, verb), parts in places.items()}
    heads = ("Figure", "Leads", "Clearly best", "Clearly behind")
    note = f"The numbers count settings, of {total}. {_NOTE}"
    return Verdict(
        _sentence(clauses), Table("verdict", "Which policy is best?", list(map(Column, heads)), rows, note)
    )


def _counted(counts: Counter[str]) -> list[str]:
    return [f"{label} in {count}" for label, count in counts.most_common()]


def listed(names: Iterable[str], most: int = 3) -> str:
    names = list(names)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
