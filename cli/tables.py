"""Results as tables for an 80-column terminal."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table

if TYPE_CHECKING:
    from twin.results.read import Results, Setting

Figures = dict[str, Any]
Cell = Callable[[Figures], str]

_BREAK = "\v"
"""Before a lopsided interval: a space, or a new line if the table would be too wide."""
_BY_HORIZON = (("Top-1, %", "top1", 100, 1), ("Loss, dB", "beam_loss_db", 1, 2))
_HORIZONS_ABREAST = 5
IDEALISED_NOTE = "* Idealised: it knows the true channel, or acts with no delay."
CONTEXT_NOTE = "Context was given: policies were told the true LOS state and speed, where known."


def plain_console() -> Console:
    """Prints users' text as it is."""
    return Console(markup=False, highlight=False, emoji=False)


def print_table(console: Console, heads: Sequence[str], rows: Iterable[Sequence[str]], numbers: bool) -> None:
    columns = [
        Column(head, justify="right", no_wrap=True) if numbers and index else Column(head, overflow="fold")
        for index, head in enumerate(heads)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for row in rows:
        table.add_row(*row)
    console.print(table)


def show_results(results: "Results") -> None:
    console = plain_console()
    first = results.settings[0]
    over = results.summary.get("intervals_over", "drops")
    for setting in results.settings:
        values = "".join(f", {key}={value}" for key, value in setting.values.items())
        unit = over if setting.drops > 1 else over.replace("s", "", 1)
        console.print(
            f"{results.name}{values}: {setting.drops} {unit}, {setting.ue_slots:,} UE-slots", style="bold"
        )
        for columns in _tables(setting, results.kind, results.reference):
            _print_figures(console, setting, columns)
        for title, name, scale, digits in _BY_HORIZON if len(setting.horizons) > 1 else ():
            for first_column in range(0, len(setting.horizons), _HORIZONS_ABREAST):
                horizons = setting.horizons[first_column:][:_HORIZONS_ABREAST]
                columns = {
                    f"{title}\n{ms} ms": _at_horizon(ms, _figure(name, scale, digits)) for ms in horizons
                }
                _print_figures(console, setting, columns)
    notes = [f"± and +above/-below give the 95% interval over {over}."]
    if first.drops == 1:
        notes = ["One sample gives no interval."]
    if any(
        results.reference in setting.policies and len(setting.policies) > 1 for setting in results.settings
    ):
        notes.append(f"Differences from {results.reference} are paired: all policies see the same channel.")
    if len(first.horizons) > 1:
        notes.append("Tables that name no horizon pool all of them.")
    if any(policy["idealised"] for setting in results.settings for policy in setting.policies.values()):
        notes.append(IDEALISED_NOTE)
    if any(setting.scenario.context == "given" for setting in results.settings):
        notes.append(CONTEXT_NOTE)
    if not results.summary["ue_slots"]:
        notes = ["No UE was present, so there is nothing to compare."]
    console.print("\n".join(notes), style="dim")
    folder = (
        results.folder.relative_to(Path.cwd())
        if results.folder.is_relative_to(Path.cwd())
        else results.folder
    )
    console.print(f"Results: {folder}", soft_wrap=True)
    if (folder / "report.html").exists():
        console.print(f"Report:  {folder / 'report.html'}", soft_wrap=True)


def _tables(setting: "Setting", kind: str, reference: str) -> list[dict[str, Cell]]:
    loss = {"Beam loss\ndB": _figure("beam_loss_db", 1, 2)}
    continuity = {"Continuity\n%": _figure("continuity", 100, 1)}
    overhead = {"Pilots\n%": _figure("pilot_overhead", 100, 2, interval=False)}
    top1 = {"Top-1\n%": _figure("top1", 100, 1)}
    paired_loss = {f"Beam loss, dB\nvs {reference}": _paired(reference, "beam_loss_db", 1, 2)}
    paired_top1 = {f"Top-1, points\nvs {reference}": _paired(reference, "top1", 100, 1)}
    if kind == "sweep":
        return [loss | paired_loss | continuity | overhead]
    by_scene = {
        f"{scene.upper()}\n{head}": _figure(name, scale, digits, scene)
        for scene in ("los", "nlos")
        for head, name, scale, digits in (("Top-1, %", "top1", 100, 1), ("loss, dB", "beam_loss_db", 1, 2))
    }
    saving = {
        "RS overhead\nreduction, %": _figure("rs_overhead_reduction", 100, 1, interval=False),
        "UE throughput\nmean, Mbit/s": _figure("ue_throughput_mbps", 1, 1),
        "UE throughput\n5%, Mbit/s": _figure("ue_throughput_p5_mbps", 1, 1),
    }
    if kind == "evaluate" and setting.predicts_as_3gpp:
        hits = {
            "Top-3/1\n%": _figure("top3", 100, 1),
            "Top-1/3\n%": _figure("top1_of_3", 100, 1),
            "Within 1 dB\n%": _figure("within_1db", 100, 1),
        }
        tail = {"Beam loss\n95%, dB": _figure("beam_loss_p95_db", 1, 2, interval=False)}
        return [top1 | hits, loss | tail | paired_loss | paired_top1, saving, by_scene]
    if kind == "evaluate":
        accuracy = {
            "Top-3\n%": _figure("top3", 100, 1),
            "Transitions\n%": _figure("transition_accuracy", 100, 1),
        }
        return [top1 | accuracy | loss, paired_loss | paired_top1, by_scene]
    rate = {"Rate\nb/s/Hz": _figure("throughput_bps_hz", 1, 2, interval=False)}
    paired_continuity = {f"Continuity, points\nvs {reference}": _paired(reference, "continuity", 100, 2)}
    tables = [
        top1 | loss | continuity | overhead | rate,
        paired_loss | paired_top1 | paired_continuity,
        by_scene,
    ]
    if setting.predicts_as_3gpp:
        tables.append(saving)
    events = {
        "Cell\nhandovers": "cell_handovers",
        "Failed\nhandovers": "cell_handover_failures",
        "Cell\nping-pongs": "cell_ping_pongs",
        "Beam\nfailures": "beam_failures",
        "Link\nfailures": "radio_link_failures",
    }
    if any(policy[name] for policy in setting.policies.values() for name in events.values()):
        tables.append({head: _figure(name, 1, 0) for head, name in events.items()})
    return tables


def _print_figures(console: Console, setting: "Setting", columns: dict[str, Cell]) -> None:
    """Columns and rows with nothing in them are left out."""
    policies = list(setting.policies.values())
    cells = {head: [cell(policy) for policy in policies] for head, cell in columns.items()}
    cells = {head: column for head, column in cells.items() if any(column)}
    rows = [
        [policy["label"] + " *" * policy["idealised"], *(text or "-" for text in row)]
        for policy, *row in zip(policies, *cells.values(), strict=True)
        if any(row)
    ]
    if rows:
        heads = ["Policy", *cells]
        widths = [
            max(cell_len(line) for text in column for line in text.replace(_BREAK, " ").split("\n"))
            for column in zip(heads, *rows, strict=True)
        ]
        gap = " " if sum(widths) + 2 * len(cells) <= console.width else "\n"
        print_table(
            console, heads, ([text.replace(_BREAK, gap) for text in row] for row in rows), numbers=True
        )
        console.print()


def _figure(name: str, scale: float, digits: int, scene: str | None = None, interval: bool = True) -> Cell:
    def cell(policy: Figures) -> str:
        figures = policy["by_scene"][scene] if scene else policy
        return _text(figures[name], figures["ci95"][name] if interval else None, scale, digits, "")

    return cell


def _at_horizon(horizon: str, cell: Cell) -> Cell:
    return lambda policy: cell(policy["by_horizon"][horizon])


def _paired(reference: str, name: str, scale: float, digits: int) -> Cell:
    def cell(policy: Figures) -> str:
        paired = policy["versus"].get(reference, {}).get(name, {})
        return _text(paired.get("difference"), paired.get("ci95"), scale, digits, "+")

    return cell


def _text(value: float | None, interval: list[float] | None, scale: float, digits: int, sign: str) -> str:
    if value is None:
        return ""
    text = f"{value * scale:{sign}z,.{digits}f}"
    if interval is None:
        return text
    above, below = (f"{side * scale:z,.{digits}f}" for side in (interval[1] - value, value - interval[0]))
    return f"{text} ±{above}" if above == below else f"{text}{_BREAK}+{above}/-{below}"
