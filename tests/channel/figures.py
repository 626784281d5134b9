"""The validation in docs/measurements.md. Needs the `sionna` extra: python -m tests.channel.figures"""

import numpy as np

from tests.channel.paper_drop import paper_powers, persistence, score
from tests.channel.spreads import measured
from tests.channel.test_sionna import recipe, sionna_spreads
from tests.channel.test_slot_mean import error_db
from tests.channel.test_spreads import lg_medians


def show_spreads(los):
    rows = {"table": lg_medians("uma", "19.2", los)[None], "Sionna": sionna_spreads("19.2", los, 3000)}
    rows |= {f"{along_m} m": measured("uma", "19.2", los, along_m, 3000) for along_m in (0, 2000, 2010)}
    for name, values in rows.items():
        medians = 10 ** np.median(values[:, -5:], axis=0) * [1e9, 1, 1, 1, 1]
        print("LOS" if los else "NLOS", name, "DS, ASD, ASA, ZSD, ZSA:", medians.round(1))


def show_beams(release):
    power, mean_power, los = paper_powers(release, 100)
    peer = recipe.trace(1000, 11, release, seed=1, powers_only=True)
    for state in (True, False):
        rows = {
            "persistence": persistence(power[los == state]),
            "genie": score(power[los == state], mean_power[los == state]),
            "persistence on Sionna": persistence(peer["beam_power"][peer["los"] == state]),
        }
        for name, (top1, loss_db) in rows.items():
            print(release, "LOS" if state else "NLOS", f"{name}: {top1:.1%}, {loss_db:.2f} dB")


def show_slot_means():
    for speed_kmh in (0, 3, 30, 120, 300):
        errors_db = [
            np.concatenate([error_db(speed_kmh, drop, channel={"los": los}) for drop in range(40)])
            for los in ("auto", "los", "nlos")
        ]
        print(speed_kmh, "km/h, RMS in dB:", *(f"{np.sqrt(np.mean(each**2)):.2f}" for each in errors_db))


if __name__ == "__main__":
    show_slot_means()
    for los in (True, False):
        show_spreads(los)
    for release in ("16.1", "19.2"):
        show_beams(release)
