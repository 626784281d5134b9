import shutil
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path):
    """A copy of what twin 0.1.0 wrote: `scenario.yaml`, `run`, `sweep`, `dataset` and `checkpoint`."""
    folder = shutil.copytree(Path(__file__).parent, tmp_path / "released")
    shutil.unpack_archive(folder / "results.tar.xz", folder, filter="data")
    return folder
