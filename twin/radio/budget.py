"""The uplink budget."""

from twin.scenario.physics import RadioSettings


def snr_per_gain(radio: RadioSettings) -> float:
    """Linear SNR on one subcarrier for a channel whose power gain, beam included, is 1."""
    return 10 ** ((radio.ue_power_dbm - radio.noise_dbm - radio.noise_figure_db) / 10) / radio.subcarriers
