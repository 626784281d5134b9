"""The budgets of the uplink and the downlink."""

import math

from twin.scenario.physics import RadioSettings
from twin.scenario.schema import Scenario


def snr_per_gain(radio: RadioSettings) -> float:
    """Linear SNR on one subcarrier for a channel whose power gain, beam included, is 1."""
    return (
        10 ** ((radio.ue_power_dbm - radio.subcarrier_noise_dbm - radio.noise_figure_db) / 10)
        / radio.subcarriers
    )


def rsrp_dbm(scenario: Scenario, uplink_snr_db: float) -> float:
    """The downlink's received power on one subcarrier, on a beam with this uplink SNR, by reciprocity."""
    radio, link = scenario.radio, scenario.link
    share_db = 10 * math.log10(radio.subcarrier_spacing_hz / link.downlink_bandwidth_hz)
    return link.downlink_power_dbm + share_db + uplink_snr_db - 10 * math.log10(snr_per_gain(radio))


def downlink_over_uplink(scenario: Scenario) -> float:
    """The downlink SNR of a beam over its uplink SNR."""
    noise_dbm = scenario.radio.subcarrier_noise_dbm + scenario.link.ue_noise_figure_db
    return 10 ** ((rsrp_dbm(scenario, 0) - noise_dbm) / 10)


def report_noise(scenario: Scenario) -> float | None:
    """The UE's noise on the scale of uplink SNRs, if soundings are its own L1-RSRP measurements."""
    return 1 / downlink_over_uplink(scenario) if scenario.sounding.report == "rsrp" else None
