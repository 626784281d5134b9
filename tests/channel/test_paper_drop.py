"""The paper's drop, against figures from QuaDRiGa 2.8.1 and from Sionna's rays, drifted."""

import pytest

from tests.channel.paper_drop import paper_powers, persistence, score


def test_persistence_in_release_16():
    power, _, los = paper_powers("16.1")
    top1, loss_db = persistence(power[los])
    assert 0.955 < top1 < 0.98 and loss_db == pytest.approx(0.1, abs=0.04)
    top1, loss_db = persistence(power[~los])
    assert 0.25 < top1 < 0.33 and 3.2 < loss_db < 3.9


@pytest.mark.parametrize(
    ("release", "los_top1", "nlos_top1", "nlos_loss_db"),
    [("16.1", 0.979, 0.392, 2.6), ("19.2", 0.983, 0.45, 2.2)],
)
def test_genie(release, los_top1, nlos_top1, nlos_loss_db):
    power, mean_power, los = paper_powers(release)
    top1, loss_db = score(power[los], mean_power[los])
    assert top1 == pytest.approx(los_top1, abs=0.01) and loss_db == pytest.approx(0.03, abs=0.02)
    top1, loss_db = score(power[~los], mean_power[~los])
    assert top1 == pytest.approx(nlos_top1, abs=0.035) and loss_db == pytest.approx(nlos_loss_db, abs=0.25)


def test_persistence_in_release_19():
    power, _, los = paper_powers("19.2")
    assert persistence(power[los])[0] == pytest.approx(0.962, abs=0.01)
    assert persistence(power[~los])[0] == pytest.approx(0.342, abs=0.035)
