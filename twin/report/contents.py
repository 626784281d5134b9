"""What a report says in words and tables. None of it needs matplotlib, so every result folder gets it."""

from dataclasses import dataclass
from functools import cached_property

from twin.report import sweep_tables
from twin.report.compared import Comparison, comparisons_of
from twin.report.setting_tables import main_table, setting_tables
from twin.report.sweep import Sweep
from twin.report.table import Table
from twin.report.verdict import Verdict, judge, judge_sweep
from twin.results.read import Results

_MOST_ROWS_IN_FULL = 400
"""In a larger sweep, a setting opens with its main table alone."""


@dataclass
class Contents:
    results: Results
    only: int | None = None
    """The one setting of a sweep to report on."""

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return [own for own in comparisons_of(self.results) if self.only in (None, own.index)]

    @cached_property
    def sweep(self) -> Sweep | None:
        return Sweep(self.results, self.comparisons) if len(self.comparisons) > 1 else None

    @cached_property
    def rows(self) -> int:
        """Policies over all settings: the measure of a sweep's size."""
        return sum(len(own.policies) for own in self.comparisons)

    @cached_property
    def shown(self) -> Comparison:
        """The setting that has all figures and the replay."""
        return next((own for own in self.comparisons if own.setting.ue_slots), self.comparisons[0])

    @cached_property
    def verdict(self) -> Verdict:
        return judge_sweep(self.comparisons) if self.sweep else judge(self.shown)

    @cached_property
    def best_settings(self) -> dict[str, Verdict]:
        """By policy label, the leader first."""
        if not (sweep := self.sweep):
            return {}
        policies = sorted(sweep.policies.values(), key=lambda own: (own is not sweep.leader, own.idealised))
        return {own.label: sweep_tables.best_setting(sweep, own) for own in policies}

    @cached_property
    def all_settings(self) -> dict[str, list[Table]]:
        return sweep_tables.all_settings(self.sweep) if self.sweep else {}

    @cached_property
    def setting_pairs(self) -> dict[int, Table]:
        return sweep_tables.setting_pairs(self.sweep) if self.sweep else {}

    def opened(self, own: Comparison) -> tuple[Verdict | None, list[Table]]:
        """A setting's tables and, in a sweep, its own verdict."""
        if not self.sweep:
            return None, setting_tables(own, over=self.results.summary.get("intervals_over", "drops"))
        prefix = f"setting-{own.index}-"
        if own is self.shown or self.rows <= _MOST_ROWS_IN_FULL:
            return judge(own, f"{prefix}verdict"), setting_tables(own, prefix)
        return None, list(filter(None, [main_table(own, prefix)]))

    def latex_files(self) -> dict[str, bytes]:
        """By relative path. A sweep has those that span its settings."""
        tables = [verdict.table for verdict in (self.verdict, *self.best_settings.values())]
        if self.sweep:
            tables += [table for own in self.all_settings.values() for table in own]
            tables.append(self.setting_pairs[self.sweep.best])
        else:
            tables += self.opened(self.shown)[1]
        return {f"tables/{own.name}.tex": own.latex.encode(errors="replace") for own in tables if own}
