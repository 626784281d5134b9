"""A study's results in the terminal: what its scenario exercised, and the verdict."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from cli.columns import Figures, print_figures
from cli.tables import plain_console
from twin.report import quantities as q
from twin.report.compared import Compared, Comparison, value_text
from twin.report.contents import Contents
from twin.report.quantities import Estimate, Metric
from twin.report.setting_tables import UNPAIRED_NOTE, lacks_intervals
from twin.report.style import IDEALISED_NOTE, shortened
from twin.report.sweep import Sweep
from twin.report.table import Number, Text, halves
from twin.results import layout
from twin.results.read import Results

CONTEXT_NOTE = "Context was given: policies were told the true LOS state and speed, where known."
_MOST_ROWS = 120
"""Of a larger sweep only the leader is printed, or else no setting at all."""
_BRIEF_UNITS = {"per UE-minute": "/UE-min", "bit/s/Hz": "b/s/Hz"}


def show_results(results: Results) -> None:
    show_contents(Contents(results))


def show_contents(contents: Contents) -> None:
    console, results = plain_console(), contents.results
    shown, over = contents.shown, results.summary.get("intervals_over", "drops")
    if contents.sweep:
        title = f"{len(results.settings)} settings of {', '.join(results.varied)}"
    else:
        drops = shown.setting.drops
        title = (
            f"{drops} {over if drops > 1 else over.replace('s', '', 1)}, {shown.setting.ue_slots:,} UE-slots"
        )
        title = f"{shown.title}, {title}" if shown.title else title
    console.print(f"{results.name}: {title}", style="bold")
    if shown.setting.ue_slots:
        if contents.sweep:
            _show_sweep(console, contents, contents.sweep)
        else:
            _show_setting(console, shown)
    console.print(contents.verdict.sentence)
    if shown.setting.ue_slots:
        console.print("\n".join(_notes(contents, over)), style="dim")
    folder = results.folder if contents.only is None else shown.setting.folder
    folder = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    console.print(f"Results: {folder}", soft_wrap=True)
    if (folder / layout.REPORT).exists():
        console.print(f"Report:  {folder / layout.REPORT}", soft_wrap=True)


def _notes(contents: Contents, over: str) -> list[str]:
    every, shown = contents.comparisons, contents.shown
    notes = [f"± and +above/-below: 95% intervals over {over}. Differences are paired."]
    if all(own.setting.drops == 1 for own in every):
        notes = ["One sample gives no interval."]
    notes += ["Tables that name no horizon pool all of them."] * (len(shown.setting.horizons) > 1)
    notes += [IDEALISED_NOTE] * any(policy.idealised for own in every for policy in own.policies)
    notes += [CONTEXT_NOTE] * any(own.setting.context == "given" for own in every)
    return notes + [UNPAIRED_NOTE] * (not contents.sweep and lacks_intervals(shown))


def _show_setting(console: Console, own: Comparison) -> None:
    policies, reference = own.policies, own.reference
    names = {"\nPolicy": list(map(_name, policies))}

    def figures(metrics: Sequence[Metric], interval: bool = False, optional: bool = False) -> list[Figures]:
        return [
            _column(metric, [policy.get(metric) for policy in policies], interval, optional)
            for metric in own.exercised(metrics)
        ]

    loss_by_scene = [q.LOSS.in_scene(scene) for scene in own.scenes]
    if own.closed_loop:
        main, paired = figures([q.CONTINUITY, q.LOSS], interval=True), [q.CONTINUITY, q.LOSS]
        failures = [] if own.has_cells else [q.BEAM_FAILURES, q.LINK_FAILURES]
        main += figures([q.OVERHEAD, q.SWITCHES])
        main += figures([q.TOP1, q.BEAM_PING_PONGS, *failures, q.THROUGHPUT], optional=True)
    else:
        main, paired = figures([q.TOP1, q.LOSS], interval=True), [q.TOP1, q.LOSS]
        if not own.setting.predicts_as_3gpp:
            main += figures([q.TOP3, *map(q.TOP1.in_scene, own.scenes)])
            main += figures([q.TRANSITIONS], optional=True)
    if own.setting.predicts_as_3gpp and not own.closed_loop:
        main += figures(q.OF_TR_38843[:3])
    left_out = print_figures(console, names, main)

    if reference:
        _show_differences(console, own, reference, own.exercised([*paired, *loss_by_scene]))
    else:
        print_figures(console, names, figures(loss_by_scene, interval=True))

    if own.has_cells:
        events = []
        for metric in own.exercised([q.AVOIDABLE, q.HANDOVERS]):
            events += figures([metric], interval=reference is None)
            differences = _column(metric, [policy.versus(reference, metric) for policy in policies], sign="+")
            events.append(
                replace(differences, head=f"vs\n{shortened(reference.key, 16) if reference else ''}")
            )
        events += figures([q.PING_PONGS, q.FAILED, *q.MISTIMED, q.LINK_FAILURES], optional=True)
        events += figures([q.BEAM_FAILURES, q.INTERRUPTION, q.SIGNALLING], optional=True)
        left_out += print_figures(console, names, events)
    if own.setting.predicts_as_3gpp:
        print_figures(console, names, figures(q.OF_TR_38843[3:5]) + figures(q.OF_TR_38843[5:], interval=True))
    elif own.rules_differ:
        print_figures(console, names, figures([q.UE_THROUGHPUT, q.UE_THROUGHPUT_P5], interval=True))
    for metric in (q.TOP1, q.LOSS) if len(own.setting.horizons) > 1 else ():
        by_horizon = figures(list(map(metric.at_horizon, own.setting.horizons)), interval=True)
        print_figures(console, {f"\n{metric.name} after": names["\nPolicy"]}, by_horizon)
    if left_out:
        console.print(f"Over the policies: {'; '.join(left_out)}.")


def _show_differences(console: Console, own: Comparison, reference: Compared, metrics: list[Metric]) -> None:
    """Below the reference's own figures."""
    others = [policy for policy in own.policies if policy is not reference]
    names = [f"{_name(reference)} itself", *map(_name, others)]
    columns = []
    for metric in metrics:
        column = _column(metric, [policy.versus(reference, metric) for policy in others], sign="+")
        base = reference.get(metric)
        first = Number(Estimate(base.value, None), metric.digits) if base else None
        columns.append(replace(column, cells=[first, *column.cells]))
    print_figures(console, {f"Differences\nvs {shortened(reference.key, 21)}": names}, columns)


def _show_sweep(console: Console, contents: Contents, sweep: Sweep) -> None:
    policies = list(sweep.policies.values())
    if contents.rows > _MOST_ROWS:
        policies = [sweep.leader] * (len(sweep.comparisons) <= _MOST_ROWS)
        console.print("The report and summary.csv have every policy in every setting.\n", style="dim")
    _show_settings(console, sweep, policies, None)
    if reference := sweep.reference:
        _show_settings(console, sweep, [own for own in policies if own is not reference], reference)

    verdict = contents.best_settings[sweep.leader.label]
    if verdict.table:
        cells = list(zip(*verdict.table.rows, strict=True))
        best, worst, behind = ([cell for cell in cells[at] if isinstance(cell, Text)] for at in (1, 3, 6))
        metrics = [metric for metric in sweep.metrics if sweep.leader.key in sweep.extremes(metric)]
        figure = [" ".join(_head(metric, brief=False).split()) for metric in metrics]
        names = {
            f"{shortened(sweep.leader.label, 24)}\n": figure,
            "Best\nsetting": _settings(best),
            "Worst\nsetting": _settings(worst),
        }
        leads = [cell if isinstance(cell, Number) else None for cell in cells[5]]
        columns = [
            Figures("Best less\nworst", leads, paired=True),
            Figures("Clearly\nbehind", behind),
        ]
        print_figures(console, names, columns)
    console.print(verdict.sentence)


def _show_settings(
    console: Console, sweep: Sweep, policies: list[Compared], reference: Compared | None
) -> None:
    """A group of rows for each policy: its figures, or their differences from the `reference`."""
    rows = [
        (own, own.by_key[each.key])
        for each in policies
        for own in sweep.comparisons
        if each.key in own.by_key
    ]
    rows = [(own, policy) for own, policy in rows if own.reference or not reference]
    names = {"\nN": [str(own.index) for own, _ in rows]}
    for key in sweep.varied:
        names["\n".join(["", *halves(sweep.brief_keys[key])][-2:])] = [
            shortened(value_text(own.setting.values[key]), 24) for own, _ in rows
        ]
    columns = []
    for place, metric in enumerate(sweep.metrics):
        main = metric in (q.CONTINUITY, q.LOSS)
        if not reference:
            optional = place > 2 and not main
            columns.append(_column(metric, [policy.get(metric) for _, policy in rows], main, optional))
            continue
        differences = [policy.versus(own.reference, metric) for own, policy in rows]
        if any(own and own.value for own in differences):
            columns.append(
                _column(
                    metric,
                    differences,
                    optional=not (main or metric.rate in (q.AVOIDABLE, q.HANDOVERS.rate)),
                    sign="+",
                )
            )
    columns.sort(key=lambda column: bool(column.optional))
    suffix = f" vs {shortened(reference.key)}" if reference else ""
    print_figures(console, names, columns, [_name(policy) + suffix for _, policy in rows])


def _settings(cells: Sequence[Text]) -> list[str]:
    """By their values or, if those are long, by their numbers."""
    brief = max(len(cell.text) for cell in cells) <= 12
    return [
        shortened(cell.text) if brief or cell.setting is None else f"N = {cell.setting}" for cell in cells
    ]


def _name(policy: Compared) -> str:
    return shortened(policy.label, 70) + " *" * policy.idealised


def _head(metric: Metric, brief: bool = True, paired: bool = False) -> str:
    name = (metric.brief if brief else "") or metric.name
    unit = metric.difference_unit if paired else metric.unit
    if not unit:
        return name.replace(" ", "\n") if brief and " " in name else f"\n{name}"
    return f"{name}{'' if brief else ','}\n{_BRIEF_UNITS.get(unit, unit)}"


def _column(
    metric: Metric,
    estimates: Sequence[Estimate | None],
    interval: bool = True,
    optional: bool = False,
    sign: str = "",
) -> Figures:
    # Own figures of continuity are far less certain than their differences.
    digits = 1 if metric.key == q.CONTINUITY.key and not sign else metric.digits
    cells = [
        Number(own if interval else Estimate(own.value, None), digits, sign) if own else None
        for own in estimates
    ]
    return Figures(_head(metric, paired=bool(sign)), cells, metric if optional else None, bool(sign))
