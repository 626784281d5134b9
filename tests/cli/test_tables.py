import pytest

import twin
from cli.tables import CONTEXT_NOTE, show_results
from twin.report.build import build_report

TINY = {"drops": 2, "duration_s": 0.15, "traffic.ues": 2, "channel.los": "half"}


def run(context, **options):
    return twin.run("highway", policies=["persistence"], overrides=TINY | {"context": context}, **options)


@pytest.mark.parametrize("context", ["given", "estimated"])
def test_results_say_when_context_was_given(tmp_path, capsys, context):
    results = run(context, out=tmp_path, report=False, workers=1)
    assert results.summary["context"] == context
    show_results(results)
    assert (CONTEXT_NOTE in capsys.readouterr().out) == (context == "given")
    assert ("Context was given" in build_report(tmp_path).read_text("utf-8")) == (context == "given")


def test_lopsided_intervals_are_printed_as_they_are_within_80_columns(capsys):
    results = run("estimated", workers=1)
    policy = results.settings[0].policies["persistence"]
    policy["label"] = "CAT-MoEformer (adaptive) 2"
    policy["beam_loss_db"], policy["ci95"]["beam_loss_db"] = 1.5, [1.25, 1.75]
    for figures in (policy, *policy["by_scene"].values()):
        figures["top1"], figures["ci95"]["top1"] = 0.909, [0, 1]
        if figures is not policy:
            figures["beam_loss_db"], figures["ci95"]["beam_loss_db"] = 12.5, [0, 40]
    show_results(results)
    lines = [line for line in capsys.readouterr().out.splitlines() if not line.startswith("Results:")]
    text = "\n".join(lines)
    assert (text.count("+9.1/-90.9"), text.count("+27.50/-12.50"), text.count("1.50 ±0.25")) == (3, 2, 1)
    assert text.count(policy["label"]) >= 2 and max(map(len, lines)) <= 80
