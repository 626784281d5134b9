import numpy as np
import pytest

from twin.radio.budget import snr_per_gain
from twin.radio.codebook import Codebook
from twin.radio.panel import Panels, element_gain_db
from twin.scenario.physics import RadioSettings
from twin.scenario.sites import Site


def gain_db(u, **radio):
    return 20 * np.log10(np.abs(Codebook(RadioSettings(**radio)).response(np.array(u))))


@pytest.mark.parametrize("codebook", ["centred", "literal"])
@pytest.mark.parametrize(("antennas", "m"), [(64, 2), (64, 1), (24, 3)])
def test_beams_are_sums_of_dft_vectors(codebook, antennas, m):
    """Eqs. (2) and (3), and the interpolated response against the product that it stands for."""
    book = Codebook(RadioSettings(antennas=antennas, m=m, codebook=codebook))
    centred = np.arange(antennas) - (antennas - 1) / 2
    place = centred if codebook == "centred" else np.arange(antennas)
    for beam, weights in enumerate(book.weights.T):
        narrow_u = [-1 + (2 * i + 1) / antennas for i in range(beam * m, beam * m + m)]
        total = sum(np.exp(1j * np.pi * place * u) for u in narrow_u)
        assert weights == pytest.approx(total / np.linalg.norm(total))
        assert book.centres_u[beam] == pytest.approx(np.mean(narrow_u))
    assert book.weights.conj().T @ book.weights == pytest.approx(np.eye(antennas // m), abs=1e-12)
    u = np.append(np.random.default_rng(0).uniform(-1, 1, 298), [-1, 1]).reshape(3, 100)
    exact = np.exp(1j * np.pi * u[..., None] * centred) @ book.weights.conj()
    assert np.abs(book.response(u) - exact).max() < 1e-3 * np.sqrt(antennas)


def test_a_centred_beam_peaks_where_a_literal_one_has_a_notch():
    centre_u = -1 + 41 / 32
    assert gain_db(centre_u)[20] == pytest.approx(17.15, abs=0.05)
    assert gain_db(centre_u, codebook="literal")[20] == pytest.approx(-15.05, abs=0.05)
    assert gain_db(centre_u + 1 / 32)[[20, 21]] == pytest.approx(17.15 - 9.55, abs=0.05)


def test_a_narrow_beam_has_the_arrays_full_gain():
    assert gain_db(-1 + 21 / 64, m=1)[10] == pytest.approx(18.06, abs=0.01)


@pytest.mark.parametrize(
    ("zenith_deg", "azimuth_deg", "expected_db"),
    [(90, 0, 8), (90, -32.5, 5), (122.5, 0, 5), (57.5, 65, -7), (90, 180, -22), (0, 90, -22)],
)
def test_element_pattern(zenith_deg, azimuth_deg, expected_db):
    assert element_gain_db(zenith_deg, azimuth_deg) == pytest.approx(expected_db)


def test_a_panel_looks_down_its_bearing_and_counts_u_to_the_left():
    site, radio = Site(sectors_deg=(30, 210), downtilt_deg=12), RadioSettings()
    azimuth, below = np.radians([[30, 30, 120], [12, 44.5, 0]])
    direction = np.column_stack(
        [np.cos(below) * np.cos(azimuth), np.cos(below) * np.sin(azimuth), -np.sin(below)]
    )
    u, amplitude, _ = Panels(site, radio).view(direction)
    assert u == pytest.approx(np.array([[0, 0], [0, 0], [1, -1]]), abs=1e-6)
    assert 20 * np.log10(amplitude[:2]) == pytest.approx(np.array([[8, -22], [5, -22]]), abs=1e-3)
    assert (Panels(site, RadioSettings(element="isotropic")).view(direction)[1] == 1).all()


def test_budget():
    # 200 mW over 60 subcarriers is 5.22 dBm on each.
    assert 10 * np.log10(snr_per_gain(RadioSettings())) == pytest.approx(5.22 + 123 - 7, abs=0.01)


def test_a_panel_sees_every_direction_with_the_tables_gain():
    path = np.vstack([np.eye(3), np.diag([-1, -1, -1]), np.random.default_rng(0).normal(0, 300, (2000, 3))])
    east, north, up = path.T / np.linalg.norm(path, axis=1)
    u, amplitude, v = Panels(Site(sectors_deg=(0,), downtilt_deg=0), RadioSettings()).view(path)[..., 0]
    gain_db = element_gain_db(np.degrees(np.arccos(up)), np.degrees(np.arctan2(north, east)))
    assert 20 * np.log10(amplitude) == pytest.approx(gain_db, abs=1e-4)
    assert u == pytest.approx(north, abs=1e-6) and v == pytest.approx(up, abs=1e-6)
