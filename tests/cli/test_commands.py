import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import twin
from cli.main import app
from twin.policies.registry import BUILT_IN
from twin.results.tables import SCHEMAS
from twin.scenario.bundled import bundled_scenarios

DOCS = Path(__file__).parents[2] / "docs"
TINY = ["--set=drops=3", "--set=duration_s=0.2", "--set=traffic.ues=4", "--no-report"]


def invoke(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "80"})
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--help"], 0, ""),
        (["run", "bad.yaml"], 2, "error: bad.yaml, line 1: dorps: unknown key; did you mean drops?"),
        (["evaluate", "highway", "--policy", "persistance"], 2, "did you mean persistence?"),
    ],
)
def test_help_and_mistakes_need_no_numerical_library(tmp_path, arguments, status, message):
    (tmp_path / "bad.yaml").write_text("dorps: 2")
    command = [sys.executable, "-X", "importtime", "-m", "cli", *arguments]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    imports = {line.split()[-1] for line in result.stderr.splitlines() if line.startswith("import time:")}
    errors = [line for line in result.stderr.splitlines() if not line.startswith("import time:")]
    assert "typer" in imports
    assert not imports & {"numpy", "torch", "pyarrow"}
    assert (result.returncode, len(errors)) == (status, bool(status))
    assert message in "".join(errors)
    assert [path.name for path in tmp_path.iterdir()] == ["bad.yaml"]


def test_the_table_fits_80_columns_and_shows_the_summary(tmp_path):
    policies = ["--policy=exhaustive", "--policy=persistence", "--policy=ssb"]
    output = invoke("run", "highway", *policies, *TINY, "--set=name='[bold]a[/b]'", "--out", tmp_path)
    assert max(len(line) for line in output.splitlines() if not line.startswith("Results:")) <= 80
    assert output.startswith("[bold]a[/b]: 3 drops, 240 UE-slots")
    assert "Exhaustive sweep *" in output
    ssb = json.loads((tmp_path / "summary.json").read_bytes())["policies"]["ssb"]
    own, paired, *_ = (line for line in output.splitlines() if line.startswith("SSB sweep"))
    assert f" {ssb['beam_loss_db']:.2f} " in own
    assert f"{ssb['versus']['persistence']['beam_loss_db']['difference']:+z.2f} " in paired


def test_the_lists_name_everything_built_in():
    for command, names in (("scenarios", bundled_scenarios()), ("policies", BUILT_IN)):
        assert set(names) <= {line.split(" ")[0] for line in invoke(command).splitlines()}
    assert json.loads(invoke("scenarios", "--schema"))["additionalProperties"] is False


def test_the_docs_define_every_metric_file_and_column(tmp_path):
    invoke("run", "highway", "--policy=ssb", *TINY, "--per-slot", "--out", tmp_path)
    summary = twin.open_results(tmp_path).summary
    names = {*summary, *summary["provenance"], *summary["policies"]["ssb"]}
    names |= {column for schema in SCHEMAS.values() for column in schema.names}
    names |= {path.name for path in tmp_path.iterdir() if path.suffix != ".parquet"}
    text = (DOCS / "results.md").read_text("utf-8")
    defined = set(re.findall(r"`([\w.]+)/?`", text))
    assert {name.removesuffix("_per_ue_min") for name in names} - defined == set()
