from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from twin.report.compared import Comparison
from twin.report.style import policy_styles
from twin.report.verdict import judge, judge_sweep, number

WORLDS = np.array([0.5, 0.9, 0.6, 0.8])
"""Drops differ far more than policies do, so only a paired test can tell policies apart."""
JITTER = np.array([0.001, -0.001, 0.002, -0.002])


def interval(values):
    if len(values) < 2:
        return None
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return [values.mean() - half, values.mean() + half]


def compare(**continuity):
    """From each policy's continuity in each drop."""
    policies = {
        key: {
            "label": key,
            "idealised": key == "oracle",
            "continuity": own.mean(),
            "beam_loss_db": 1.0,
            "pilot_overhead": 0.0125,
            "ci95": {"continuity": interval(own)},
            "versus": {
                other: {"continuity": {"difference": (own - theirs).mean(), "ci95": interval(own - theirs)}}
                for other, theirs in continuity.items()
                if other != key
            },
        }
        for key, own in continuity.items()
    }
    setting = SimpleNamespace(policies=policies, ue_slots=100, slot_s=0.01)
    results = SimpleNamespace(settings=[setting], reference="persistence", kind="run")
    return Comparison(results, 0, policy_styles(policies))


def test_a_significant_lead_wins_and_the_oracle_cannot():
    verdict = judge(compare(oracle=WORLDS + 0.09, persistence=WORLDS, mine=WORLDS + 0.02 + JITTER))
    assert (verdict.outcome, verdict.headline) == ("significant", "mine kept the link best")
    text = " ".join(verdict.sentences)
    assert "continuity of 72.00%, at a pilot overhead of 1.25%" in text
    assert "leads persistence by 2.00 points (paired 95% interval 1.71 to 2.29)" in text
    assert "oracle, has a continuity of 79.00%" in text


def test_a_lead_within_the_interval_is_no_win():
    verdict = judge(compare(persistence=WORLDS, mine=WORLDS + 0.001 + JITTER))
    assert verdict.outcome == "not significant" and verdict.headline.startswith("No clear winner")


def test_a_winner_must_beat_more_than_the_runner_up():
    verdict = judge(compare(mine=WORLDS + 0.02, second=WORLDS + JITTER, erratic=WORLDS - 0.01 + 40 * JITTER))
    assert (verdict.outcome, verdict.rival.key) == ("not significant", "erratic")


def test_one_drop_shows_no_significance():
    verdict = judge(compare(persistence=WORLDS[:1], mine=WORLDS[:1] + 0.3))
    assert verdict.outcome == "no interval" and "interval " not in " ".join(verdict.sentences)


def test_an_interval_of_no_width_shows_no_significance():
    """Folders of format 1 hold such intervals."""
    verdict = judge(compare(persistence=WORLDS, mine=WORLDS + 0.02))
    assert verdict.outcome == "not significant"


def test_a_tie_is_a_tie():
    verdict = judge(compare(one=WORLDS, worse=WORLDS - 0.1, two=WORLDS.copy()))
    assert (verdict.outcome, verdict.headline) == ("tie", "one and two tie on continuity")


def test_without_a_realisable_policy_nobody_wins():
    assert judge(compare(oracle=WORLDS)).headline == "Only idealised policies ran, so there is no winner"


@pytest.mark.parametrize(
    ("leads", "headline"),
    [
        ((0.02, 0.03), "mine kept the link best in all 2 settings"),
        ((0.02, 0.001), "mine kept the link best in 1 of 2 settings"),
        ((0.02, -0.02), "The best policy depends on the setting"),
        ((0.001, -0.001), "No clear winner in any of the 2 settings"),
    ],
)
def test_a_sweep_counts_only_significant_wins(leads, headline):
    comparisons = [compare(persistence=WORLDS, mine=WORLDS + lead + JITTER) for lead in leads]
    assert judge_sweep(comparisons, [judge(own) for own in comparisons]).headline == headline


def test_a_close_race_still_shows_the_gain_over_persistence():
    close = compare(persistence=WORLDS, mine=WORLDS + 0.031 + JITTER, other=WORLDS + 0.03)
    assert "higher than that of persistence by 3.10 points" in " ".join(judge(close).sentences)
    verdict = judge_sweep([close] * 2, [judge(close)] * 2)
    assert verdict.outcome == "not significant"
    assert "ahead of persistence in 2 of 2 settings, by 3.10 points" in " ".join(verdict.sentences)


def test_a_small_figure_is_not_shown_as_zero():
    assert [number(value, 2, "+") for value in (0.0004, -1e-15, 1234.5)] == ["+0.0004", "0.00", "+1,234.50"]
