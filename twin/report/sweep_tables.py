"""The tables of a sweep: the best setting, every policy in every setting, and settings in pairs."""

from collections.abc import Sequence

from twin.report.compared import Compared, value_text
from twin.report.quantities import Metric, number
from twin.report.setting_tables import PAIRED_NOTE
from twin.report.sweep import Extremes, FigureOf, Sweep
from twin.report.table import Cell, Column, Number, Table, Text
from twin.report.verdict import Verdict, listed

MOST_ROWS = 300
"""A larger sweep has a table for each policy, and pairs the settings of its leader alone."""
_MOST_PAIRED_ROWS = 2000
"""In the tables of all pairs together."""


def _is_large(sweep: Sweep) -> bool:
    return len(sweep.results.pairs.columns) > MOST_ROWS


def best_setting(sweep: Sweep, policy: Compared) -> Verdict:
    key = policy.key
    extremes = {metric: own for metric in sweep.metrics if (own := sweep.extremes(metric).get(key))}
    if not extremes:
        return Verdict(f"{policy.label} has figures in fewer than two settings, so none is best.")

    def setting(index: int) -> Text:
        values = sweep.comparisons[index].setting.values.values()
        return Text(", ".join(map(value_text, values)), setting=index)

    rows: list[list[Cell]] = [
        [
            Text(metric.label),
            setting(own.best) if own.differ else Text("all tie"),
            Number.of(sweep.get(own.best, key, metric), metric),
            setting(own.worst) if own.differ else Text(""),
            Number.of(sweep.get(own.worst, key, metric), metric),
            Number.of(own.lead, metric, "+"),
            Text(f"{own.behind} of {own.others}"),
        ]
        for metric, own in extremes.items()
    ]
    keys = ", ".join(sweep.brief_keys.values())
    columns = [
        *(Column("Figure"), Column("Best setting", keys), Column("Best", numeric=True)),
        *(Column("Worst setting", keys), Column("Worst", numeric=True), Column("Difference", numeric=True)),
        Column("Clearly behind the best"),
    ]
    note = (
        "Differences are paired, since the settings share their worlds. Fewer events count as better."
        " The extremes of many settings also differ by chance, and the intervals do not allow for it."
    )
    name = "best-setting" + f"-{list(sweep.policies).index(key)}" * (policy is not sweep.leader)
    table = Table(name, f"Which setting is best for {policy.label}?", columns, rows, note)
    return Verdict(_sentence(sweep, policy, extremes), table)


def _sentence(sweep: Sweep, policy: Compared, extremes: dict[Metric, Extremes]) -> str:
    def span(metric: Metric) -> str:
        ends = (sweep.get(at, policy.key, metric) for at in (extremes[metric].best, extremes[metric].worst))
        low, high = (number(value, metric.digits) for value in sorted(own.value for own in ends if own))
        return f"{metric.noun} ({metric.with_unit(f'{low} to {high}')})"

    if not (differing := [metric for metric, own in extremes.items() if own.differ]):
        return f"For {policy.label}, all settings give the same figures."
    (metric, own), *others = extremes.items()
    ahead = f"all {own.others}" if own.behind == own.others else f"{own.behind} of the {own.others}"
    ahead = f"clearly ahead of {ahead} others" if own.others > 1 else "and clearly so"
    if not own.behind:
        ahead = "but not significantly" if own.lead and own.lead.interval else "with no interval to test it"
    first = f"{sweep.title(own.best)} is best in {span(metric)}, {ahead}"
    clauses = [
        f"For {policy.label}, " + (first if metric in differing else f"the settings tie in {metric.noun}")
    ]
    if clear := [each for each, own in others if own.behind]:
        clauses.append(f"the settings differ clearly in {listed(map(span, clear), 7)}")
    # The figures that the keys govern come first. The table has the rest.
    if unclear := [each for each, _ in others[:2] if each in differing and each not in clear]:
        clauses.append(f"the range of {listed(map(span, unclear))} may be chance")
    return "; ".join(clauses) + "."


def all_settings(sweep: Sweep) -> dict[str, list[Table]]:
    """The figures, and the differences from the reference. A large sweep has them by policy label."""
    groups = (
        [[own] for own in sweep.policies.values()] if _is_large(sweep) else [list(sweep.policies.values())]
    )
    groups.sort(key=lambda group: sweep.leader not in group)
    tables = {}
    for group in groups:
        suffix = f"-{list(sweep.policies).index(group[0].key)}" * (len(groups) > 1)
        title = f"{group[0].label if len(groups) > 1 else 'Every policy'} in every setting"
        note = "Intervals are at 95%, over drops. A setting's number opens it."
        own = [_table(sweep, f"settings{suffix}", title, note, group, sweep.get)]
        if sweep.reference and not _is_large(sweep):
            title = f"Paired differences from {sweep.reference.label} in the same setting"
            others = [policy for policy in group if policy.key != sweep.reference.key]
            own.append(
                _table(sweep, "settings-paired", title, PAIRED_NOTE, others, sweep.from_reference, "+")
            )
        tables[group[0].label] = own
    return tables


def setting_pairs(sweep: Sweep) -> dict[int, Table]:
    """By the setting that differences are taken from: the best, the first, and as many more as fit."""
    policies = [sweep.leader] if _is_large(sweep) else list(sweep.policies.values())
    count = len(sweep.comparisons)
    room = max(_MOST_PAIRED_ROWS // (count * len(policies)), 2)
    return {
        base: _pairs_table(sweep, base, policies)
        for base in list(dict.fromkeys([sweep.best, *range(count)]))[:room]
    }


def _pairs_table(sweep: Sweep, base: int, policies: Sequence[Compared]) -> Table:
    name = "setting-pairs" + f"-{base}" * (base != sweep.best)
    title = f"Paired differences from setting {base} ({sweep.title(base)})"
    note = f"Each policy is held against itself in that setting, drop by drop. {PAIRED_NOTE}"
    return _table(sweep, name, title, note, policies, sweep.from_setting(base), "+", without=base)


def _table(
    sweep: Sweep,
    name: str,
    title: str,
    note: str,
    policies: Sequence[Compared],
    figure: FigureOf,
    sign: str = "",
    without: int | None = None,
) -> Table:
    rows: list[list[Cell]] = [
        [
            Text(str(own.index), setting=own.index),
            Text.of(own.by_key[policy.key]),
            *(Text(value_text(value)) for value in own.setting.values.values()),
            *(Number.of(figure(own.index, policy.key, metric), metric, sign) for metric in sweep.metrics),
        ]
        for policy in sorted(policies, key=lambda each: (each is not sweep.leader, each.idealised))
        for own in sweep.comparisons
        if policy.key in own.by_key and own.index != without
    ]
    columns = [Column("N"), Column("Policy"), *map(Column, sweep.brief_keys.values())]
    columns += [Column.of(metric, paired=bool(sign)) for metric in sweep.metrics]
    return Table(name, title, columns, rows, note, names=2)
