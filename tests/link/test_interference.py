import numpy as np
import pytest

from tests.engine.scripted import hold, run_one
from twin.radio.budget import downlink_over_uplink, rsrp_dbm
from twin.scenario.schema import Scenario


def test_downlink_budget_by_hand():
    # Down: 40 dBm - 28.24 dB (80 MHz over 120 kHz) - 10 dB. Up: 23 dBm - 17.78 dB (60 subcarriers) - 7 dB.
    assert 10 * np.log10(downlink_over_uplink(Scenario())) == pytest.approx(1.76 + 1.78, abs=0.01)
    # An uplink SNR of 20 dB is -96 dBm at the mast, and the downlink sends 6.54 dB more on a subcarrier.
    assert rsrp_dbm(Scenario(), 20) == pytest.approx(-96 + 6.54, abs=0.01)


def three_ues(slots=12):
    """UE 0 on beam 1 of cell 0; UEs 1 and 2 on beams 2 and 3 of cell 1; nobody in cell 2."""
    power = np.zeros((slots, 3, 3, 4))
    power[:, 0, 0, 1], power[:, 1, 1, 2], power[:, 2, 1, 3] = 100, 1000, 2000
    return power


def test_uplink_interference_comes_from_other_cells_ues_through_the_served_beam():
    power = three_ues()
    power[:, 1, 0], power[:, 2, 0] = [900, 8, 0, 0], [0, 28, 0, 0]
    power[:, 0, 1] = [0, 0, 6, 0]
    power[:, 1, 1, 3] = 500  # Its cell mate takes turns with it, so this is harmless.
    records = run_one(power, hold()[0], link={"load": 0.5})
    expected = [100 / (1 + 0.5 * (8 + 28) / 2), 1000 / (1 + 0.5 * 6), 2000]
    assert records.sinr_db[5] == pytest.approx(10 * np.log10(expected))
    assert run_one(power, hold()[0], link={"load": 0}).sinr_db[5, 0] == pytest.approx(20)


def test_a_ue_that_has_left_no_longer_interferes():
    power = three_ues()
    power[:, 1, 0, 1] = 18
    records = run_one(power, hold()[0], spans=[(0, 11), (0, 5), (8, 11)], link={"load": 0.5})
    assert records.sinr_db[[5, 6], 0] == pytest.approx([10, 20])


@pytest.mark.parametrize(
    ("cell", "beam", "level", "fails"),
    [(1, 2, 502, True), (1, 2, 498, False), (1, 0, 1e5, False), (2, 2, 1e5, False)],
)
def test_downlink_interference_comes_only_from_beams_that_serve(cell, beam, level, fails):
    # Beam 2 of cell 1 is on for half the time, and 100 / (1 + 500.4 / 2) is the threshold of -4 dB.
    power = three_ues()
    power[1:, 0, cell, beam] = level
    records = run_one(power, hold()[0], link={"load": 1}, procedures={"handover": {"offset_db": 100}})
    assert [(event.ue, event.start_slot) for event in records.events] == [(0, 4)] * fails


def test_an_event_gives_the_sinr_that_the_records_give():
    power = three_ues()
    power[:, 1, 0, 1] = 18
    power[2:, 0, 0, 1], power[2:, 0, 0, 0] = 0.1, 50
    records = run_one(power, hold()[0])
    (event,) = records.events
    assert event.snr_before_db == pytest.approx(10 * np.log10(0.1 / (1 + 0.5 * 18 / 2)))
    assert event.snr_before_db == pytest.approx(records.sinr_db[event.start_slot, 0])
