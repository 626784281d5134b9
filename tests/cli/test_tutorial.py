"""Follows docs/tutorial.md as a reader would, on shortened drops."""

import json
import re
import shlex
import shutil
from pathlib import Path

from typer.testing import CliRunner

from cli.main import app

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"
BLOCK = re.compile(r"(?:Save this as `(\S+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)
SMALL = ["--set", "drops=2", "--set", "duration_s=0.11", "--workers", "1"]
WHOLE_DRIVE = ["--set", "drops=1", "--workers", "1"]
COARSE = ["--set", "channel.tracing={samples: 500, spacing_m: 10, depth: 1}"]


def test_the_tutorial_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TWIN_CACHE", str(tmp_path / "cache"))
    # What fetch.py writes, with OSMnx 2.1, for a made-up town of two buildings.
    shutil.copytree(Path(__file__).with_name("town"), tmp_path, dirs_exist_ok=True)
    commands = []
    for name, language, code in BLOCK.findall(PAGE.read_text("utf-8")):
        if name:
            Path(name).write_text(code, "utf-8")
        elif language == "python":
            exec(code, {})
        else:
            for line in code.replace("\\\n", " ").splitlines():
                program, command, *arguments = shlex.split(line)
                if command in ("run", "evaluate", "sweep"):
                    arguments += WHOLE_DRIVE if "drive.yaml" in arguments else SMALL
                arguments += COARSE * ("town.yaml" in arguments)
                # Reports are slow to draw: the first run's and the rebuilt one stand for all.
                arguments += ["--no-report"] * (
                    command in ("run", "sweep") and bool(commands) and "town" not in arguments
                )
                result = CliRunner().invoke(app, [command, *arguments], catch_exceptions=False)
                assert (program, result.exit_code) == ("twin", 0), result.output
                commands.append(command)
    assert set(commands) == {"run", "scenarios", "evaluate", "sweep", "report"}
    assert all(Path(folder, "report.html").exists() for folder in ("first", "period"))
    assert "OpenStreetMap" in Path("town/report.html").read_text("utf-8")
    assert list(Path("period/figures").glob("*.pdf"))
    assert capsys.readouterr().out.count("'policy': 'Average'") == 3
    features = json.loads(Path("drive/map.geojson").read_bytes())["features"]
    handovers = [one for one in features if one["properties"]["layer"] == "handover"]
    assert handovers[-1]["properties"]["to_cell_name"].startswith("BR-")
    assert all(11.558 < one["geometry"]["coordinates"][0] < 11.5601 for one in handovers)
