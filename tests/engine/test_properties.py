"""What must hold on any signal, with any timers."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.scripted import run
from twin.link.events import LinkState

STATE_OF = {
    "handover": LinkState.HANDOVER,
    "beam_failure": LinkState.BEAM_RECOVERY,
    "radio_link_failure": LinkState.REESTABLISHING,
}
times_ms = st.sampled_from([1, 10, 25, 60])
timers_ms = st.sampled_from([0, 10, 25, 60])
procedures = st.fixed_dictionaries(
    {
        "beam_failure": st.fixed_dictionaries(
            {
                "max_count": st.integers(1, 4),
                "window_ms": times_ms,
                "period_ms": st.sampled_from([10, 20]),
                "attempt_ms": times_ms,
                "recovery_timer_ms": timers_ms,
                "max_attempts": st.integers(1, 3),
                "reset_on_beam_switch": st.booleans(),
            }
        ),
        "radio_link": st.fixed_dictionaries(
            dict.fromkeys(["out_window_ms", "in_window_ms", "t311_ms", "reestablishment_ms"], times_ms)
            | {"t310_ms": timers_ms, "n311": st.integers(1, 3)}
        ),
        "handover": st.fixed_dictionaries(
            dict.fromkeys(["time_to_trigger_ms", "preparation_ms", "interruption_ms", "t304_ms"], timers_ms)
            | {
                "filter_k": st.just(0),
                "offset_db": st.sampled_from([-3, 2]),
                "fails_during_t310": st.booleans(),
            }
        ),
    }
)


def stormy(seed, slots, ues, cells):
    """Levels that jump about the thresholds, with holes of no signal at all."""
    rng = np.random.default_rng(seed)
    steps = slots // 6 + 1
    level_db = rng.normal(-5, 10, (steps, ues, cells, 1)) + rng.normal(0, 5, (steps, ues, cells, 4))
    mean_power = np.repeat(10 ** (level_db / 10) * (rng.random((steps, ues, 1, 1)) > 0.1), 6, axis=0)[:slots]
    spans = np.sort(rng.integers(-slots // 2, slots * 3 // 2 + 1, (ues, 2)).clip(0, slots - 1), axis=1)
    return mean_power, mean_power * rng.exponential(size=mean_power.shape), spans[spans[:, 0].argsort()]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.integers(0, 999),
    st.sampled_from([100, 64, 33, 1]),
    st.sampled_from([5, 3, 1, 0]),
    st.sampled_from([3, 2, 1]),
    procedures,
    st.sampled_from([0, 30]),
)
def test_states_and_events_account_for_each_other(seed, slots, ues, cells, procedures, delay_ms):
    mean_power, power, spans = stormy(seed, slots, ues, cells)
    present = (np.arange(slots)[:, None] >= spans[:, 0]) & (np.arange(slots)[:, None] <= spans[:, 1])
    sounding = {"commit_delay_ms": delay_ms, "airtime_cap": 0.03}
    policies = ["oracle", "exhaustive", "persistence"]
    for records in run(mean_power, policies, power, spans, procedures=procedures, sounding=sounding).values():
        # The events alone give every UE-slot its one state.
        state = present * LinkState.CONNECTED.value
        state[spans[:, 0], np.arange(ues)] = LinkState.ACCESS
        moves = set()
        for event in records.events:
            assert spans[event.ue, 0] <= event.start_slot <= event.end_slot <= spans[event.ue, 1]
            assert event.outcome != "open" or event.end_slot == spans[event.ue, 1]
            assert (event.outcome == "failed") == bool(event.failure)
            before = event.snr_before_db, event.downlink_sinr_before_db, event.rsrp_before_dbm
            after = event.snr_after_db, event.downlink_sinr_after_db, event.rsrp_after_dbm
            assert np.isfinite(before).all()
            assert (np.isfinite(after) == (event.outcome == "completed")).all()
            resumed = event.to_beam >= 0 or event.failure in ("no_candidate", "target_below_qout")
            stop = event.end_slot + (not resumed)
            lost = slice(stop - event.interrupted_slots, stop), event.ue
            if event.failure == "radio_link_failure" and event.procedure == "handover":
                assert event.interrupted_slots == 0
            assert (state[lost] == LinkState.CONNECTED).all()
            state[lost] = STATE_OF[event.procedure]
            if event.to_beam >= 0 and event.to_cell != event.from_cell:
                moves.add((event.end_slot, event.ue, event.from_cell, event.to_cell))
        np.testing.assert_array_equal(records.state, state)

        cell = records.cell
        changes = zip(*((cell[1:] != cell[:-1]) & present[1:] & present[:-1]).nonzero(), strict=True)
        assert moves == {(slot + 1, ue, cell[slot, ue], cell[slot + 1, ue]) for slot, ue in changes}
        assert not (records.sounded & (state > LinkState.CONNECTED)).any()
        assert (records.scored == (state == LinkState.CONNECTED)).all()
        assert (records.overhead <= 0.03).all()
        assert np.isfinite(records.sinr_db).all()
        assert (np.isnan(records.loss_db) == (records.best_beam < 0)).all()
