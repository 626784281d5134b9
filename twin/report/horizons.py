"""Accuracy and beam loss against the horizon of prediction."""

from twin.report.chart import Chart, finish, new_figure, plot_estimates, policy_legend, possible
from twin.report.compared import Comparison
from twin.report.quantities import LOSS, TOP1, WITHIN_1DB


def by_horizon(comparison: Comparison) -> Chart | None:
    horizons, metrics = comparison.setting.horizons, (TOP1, WITHIN_1DB, LOSS)
    if len(horizons) < 2:
        return None
    figure, (grid,) = new_figure(2.2, columns=len(metrics))
    for axes, metric in zip(grid, metrics, strict=True):
        for policy in comparison.policies:
            estimates = [policy.get(metric.at_horizon(horizon)) for horizon in horizons]
            plot_estimates(axes, list(map(float, horizons)), estimates, policy.style, joined=True)
        axes.set(xlabel="Horizon (ms)", ylabel=metric.label, ylim=possible(axes.get_ylim(), metric))
    policy_legend(figure, comparison.policies)
    soundings = comparison.setting.scenario.evaluation.soundings
    caption = (
        f"Predictions from {soundings} sounding{'s' * (soundings > 1)}, against the time since the last."
        " Bars are 95% intervals. The other tables and figures pool all horizons."
    )
    return finish(figure, "horizons", caption)
