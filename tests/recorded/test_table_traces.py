import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twin.channel.recorded.read import read_traces
from twin.errors import InputError
from twin.scenario.physics import RadioSettings

POWER = np.random.default_rng(0).random((2, 3, 12)) * 1e-9
HEADER = ["track", "slot", "los", *(f"beam_{beam}" for beam in range(12))]
ROWS = [
    [name, slot, track, *POWER[track, slot].tolist()]
    for track, name in enumerate(["p2", "p10"])
    for slot in range(3)
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(text):
        path = tmp_path_factory.mktemp("trace") / "trace.csv"
        path.write_bytes(text.encode())
        return read_traces(path, RadioSettings(), 1)

    return read


def assert_is_the_sample(traces):
    assert [(trace.name, trace.los.tolist()) for trace in traces] == [
        ("p2", [False] * 3),
        ("p10", [True] * 3),
    ]
    assert np.array_equal([trace.power for trace in traces], POWER)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    rows=st.permutations(ROWS),
    columns=st.permutations(range(len(HEADER))),
    spelling=st.sampled_from([str, str.upper, lambda name: f" {name.title().replace('_', ' ')} "]),
    marks=st.sampled_from([",.", ";,", "\t."]),
    start=st.sampled_from(["", "\ufeff", "\ufeffBeam powers, track by track\n"]),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_a_table_reads_the_same_however_it_was_saved(read, rows, columns, spelling, marks, start, newline):
    lines = [",".join(str(row[column]) for column in columns) for row in [list(map(spelling, HEADER)), *rows]]
    assert_is_the_sample(read(start + newline.join(lines).translate(str.maketrans(",.", marks))))


def test_parquet(tmp_path):
    columns = dict(zip(HEADER, map(list, zip(*ROWS, strict=True)), strict=True))
    columns |= {
        "track": pa.array(columns["track"]).dictionary_encode(),
        "los": np.array(columns["los"], bool),
    }
    path = tmp_path / "trace.parquet"
    pyarrow.parquet.write_table(pa.table(columns), path)
    assert_is_the_sample(read_traces(path, RadioSettings(), 1))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="cut off"):
        read_traces(path, RadioSettings(), 1)


@pytest.mark.parametrize("rows", ["a,1,0\na,2,0\nb,3,0\nb,4,0", "a,1,0\nb,3,0\na,2,0\nb,4,0"])
def test_without_a_clock_rows_come_by_track_or_by_slot(read, rows):
    assert [trace.power[:, 0].tolist() for trace in read("track,beam_0,beam_1\n" + rows)] == [[1, 2], [3, 4]]


def test_times_give_the_slot_length_and_gaps_split_a_track(read):
    traces = read("track,time_s,beam_0,beam_1\n" + "".join(f"a,{t},1,0\n" for t in (0, 0.1, 0.2, 0.5, 0.6)))
    assert [(trace.name, len(trace.power), trace.slot_s) for trace in traces] == [
        ("a", 3, 0.1),
        ("a#2", 2, 0.1),
    ]


BAD = {
    "no header with track": "beam_0,beam_1\n1,2",
    "no rows": "track,beam_0,beam_1\n",
    "no column beam_0": "track,beam_1,beam_2\na,1,2",
    "beam_1 appears twice": "track,beam_0,beam_1,Beam 1\na,1,2,3",
    "line 3: beam_1 is empty, NaN": "track,beam_0,beam_1\na,1,2\na,1,",
    "line 2: beam_0 is '1,234'": 'track,beam_0,beam_1\na,"1,234",2',
    "line 3: has 2 cells": "track,beam_0,beam_1\na,1,2\na,1",
    "line 2: track is empty": "track,beam_0,beam_1\n,1,2",
    "line 2: los is 'maybe'": "track,los,beam_0,beam_1\na,maybe,1,2",
    "in dB": "track,beam_0,beam_1\na,-80,-95",
    "line 3: repeats the track and slot": "track,slot,beam_0,beam_1\na,0,1,2\na,0,1,3",
    "line 5: returns to an earlier track": "track,beam_0,beam_1\na,1,2\na,1,2\nb,1,2\na,1,2",
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_file_gets_one_line_with_the_cause(read, message):
    with pytest.raises(InputError) as raised:
        read(BAD[message])
    assert "trace.csv" in str(raised.value) and message in str(raised.value) and "\n" not in str(raised.value)
