import shutil
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path):
    """A copy of what twin 0.1.0 wrote: a scenario, results of each kind, a data set, and a checkpoint."""
    folder = shutil.copytree(Path(__file__).parent, tmp_path / "released")
    for archive in ("results", "evaluation-and-graphs"):
        shutil.unpack_archive(folder / f"{archive}.tar.xz", folder, filter="data")
    return folder
