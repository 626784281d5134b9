import numpy as np
import pytest

from twin.policies.network_step import PinnedTable
from twin.ue_table import UeTable


@pytest.mark.parametrize("kind", [UeTable, PinnedTable])
def test_rows_follow_their_ues_and_newcomers_start_blank(kind):
    table = kind(own=np.array([-1.0, -2.0]))
    table.align(np.array([2, 5, 7]))
    table["own"][:] = [[2], [5], [7]]
    before = table["own"]
    table.align(np.array([1, 2, 7]))
    assert table["own"].tolist() == [[-1, -2], [2, 2], [7, 7]]
    assert (table["own"] is before) == (kind is PinnedTable)
    table.align(np.array([2, 6, 7, 9]), reset=np.array([True, False, False, False]))
    assert table["own"][:, 0].tolist() == [-1, -1, 7, -1]
    table.align(np.array([], int))
    table.align(np.array([7]))
    assert table["own"].tolist() == [[-1, -2]]
