import numpy as np

from tests.engine.scripted import fading, run_one

STEADY = {"procedures": {"enabled": False}}


def test_it_holds_the_strongest_beam_of_the_latest_sounding():
    mean_power, power = fading(1, 40, 3)
    records = run_one(mean_power, "persistence", power=power, sounding={"period_ms": 80}, **STEADY)
    assert (records.beam[1:] == power[np.arange(39) // 8 * 8, :, 0].argmax(axis=-1)).all()


def test_with_subsets_it_remembers_the_other_beams_and_measures_the_served_one():
    power = np.full((12, 1, 1, 32), 5.0)
    power[..., 7] = 100  # In the fourth subset.
    power[5:, ..., 10] = 200  # In the second, and so next seen in slot 5.
    power[8:, ..., 10] = 50  # Seen at once, since it serves.
    records = run_one(power, "persistence", sounding={"beams": 8}, **STEADY)
    assert records.beam[:, 0].tolist() == [7] * 6 + [10] * 3 + [7] * 3
