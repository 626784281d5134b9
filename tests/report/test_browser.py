"""A reader's jobs in Chromium and Firefox, on pages that were mailed without their folders."""

import csv
import io
import shutil

import pytest

from tests.report.browsers import Chromium, firefox, until

A4_PX = round((210 - 2 * 14) / 25.4 * 96)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request, tmp_path_factory):
    if request.param == "chromium":
        yield Chromium(request.getfixturevalue("browser"))
    else:
        with firefox(tmp_path_factory.mktemp("firefox")) as own:
            yield own


@pytest.fixture(scope="module")
def mailed(tmp_path_factory, run, swept):
    folder = tmp_path_factory.mktemp("mailed")
    return {
        own.kind: shutil.copy(own.folder / "report.html", folder / f"{own.kind}.html") for own in (run, swept)
    }


def each(tab, selector, expression):
    return tab.evaluate(f"[...document.querySelectorAll({selector!r})].map((own) => {expression})")


def cells(tab, table):
    """By the heads' names. It waits, since views are unpacked in the background."""
    texts = "[...own.cells].map((cell) => cell.textContent.replaceAll('\u2212', '-'))"
    heads, *rows = until(lambda: each(tab, f"#{table}-table tr", texts))
    return [dict(zip(heads, row, strict=True)) for row in rows]


def test_names_stay_text(page, names):
    assert page.evaluate("window.ran") is None
    assert page.inner_text("h1") == names["scenario"]
    assert names["policy"] in page.locator("#table .policy").all_inner_texts()
    assert page.locator("script").count() == 3
    assert all(page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth > 0)"))


def test_every_setting_has_its_numbers_opens_and_is_paired(tab, mailed, swept, names):
    tab.open(mailed["sweep"], 1366)
    shown = {(int(row["N"]), row["Policy"]): row["Handovers"].split()[0] for row in cells(tab, "settings")}
    assert shown == {
        (index, own["label"]): str(own["cell_handovers"])
        for index, setting in enumerate(swept.settings)
        for own in setting.policies.values()
    }

    tab.click("#settings-table a[data-setting='3']")
    losses = {row["Policy"]: row["Beam loss dB"].split()[0] for row in cells(tab, "setting-3-policies")}
    assert losses == {
        own["label"]: f"{own['beam_loss_db']:.2f}" for own in swept.settings[3].policies.values()
    }
    assert tab.evaluate("document.getElementById('setting-choice').selectedIndex") == 3
    assert each(tab, "#setting-view img", "own.alt") and names["policy"] in losses
    assert tab.download("#setting-3-policies-table a")[0] == "setting-3-policies.csv"

    base = 2 if tab.evaluate("document.getElementById('pairs-choice').selectedIndex") == 1 else 1
    tab.choose("#pairs-choice", base)
    counts = [setting.policies["persistence"]["cell_handovers"] for setting in swept.settings]
    rows = [row for row in cells(tab, f"setting-pairs-{base}") if row["Policy"] == "Persistence"]
    assert [int(row["Handovers"].split()[0]) for row in rows] == [
        count - counts[base] for index, count in enumerate(counts) if index != base
    ]

    before = each(tab, "#best-view .sentence", "own.textContent")
    tab.choose("#best-choice", 1)
    until(lambda: each(tab, "#best-view .sentence", "own.textContent") != before)
    tab.choose("#best-choice", 0)
    until(lambda: each(tab, "#best-view .sentence", "own.textContent") == before)


def test_figures_and_tables_download_from_the_page_alone(tab, mailed, run, names):
    tab.open(mailed["run"], 1366)
    assert all(link.startswith(("#", "data:")) for link in each(tab, "a", "own.getAttribute('href')"))
    assert set(each(tab, "figure, .table", "own.querySelectorAll('a[download]').length")) == {2}
    assert tab.download("#map-figure a") == ("map.pdf", (run.folder / "figures/map.pdf").read_bytes())
    name, svg = tab.download("#map-figure a.svg")
    assert name == "map.svg" and b"<svg" in svg
    latex = (run.folder / "tables/paired.tex").read_bytes()
    assert tab.download("#paired-table a[download$=tex]") == ("paired.tex", latex)

    name, content = tab.download("#policies-table a")
    rows = {row["Policy"]: row for row in csv.DictReader(io.StringIO(content.decode()))}
    found = [float(rows[names["policy"]][f"Continuity (%){end}"]) / 100 for end in ("", " low", " high")]
    routed = run.summary["policies"]["Routed"]
    assert name == "policies.csv" and found == pytest.approx(
        [routed["continuity"], *routed["ci95"]["continuity"]], abs=1e-5
    )


def test_a_copied_table_keeps_its_rows_and_columns(tab, mailed):
    def pasted():
        tab.evaluate("document.body.append(document.createElement('textarea'))")
        tab.paste("textarea:last-of-type")
        text = until(lambda: each(tab, "textarea", "own.value")[-1])
        return [line.split("\t") for line in text.strip().splitlines()]

    tab.open(mailed["run"], 1366)
    shown = cells(tab, "policies")
    tab.evaluate("getSelection().selectAllChildren(document.querySelector('#policies-table table'))")
    selected = tab.evaluate("getSelection().toString()").strip().splitlines()
    assert [len(line.split("\t")) for line in selected] == [len(shown[0])] * (1 + len(shown))

    tab.click("#policies-table .copy")
    _, *rows = pasted()
    assert [row[0] for row in rows] == [row["Policy"] for row in shown]
    assert {len(row) for row in rows} == {1 + 3 * (len(shown[0]) - 1)}


@pytest.mark.parametrize("kind", ["run", "sweep"])
def test_on_a_phone_figures_can_be_read_and_names_stay_in_view(tab, mailed, kind):
    tab.open(mailed[kind], 400)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 400
    # The smallest text of an axis is 7 pt, and an image's natural width is in CSS pixels.
    assert min(each(tab, "figure img", "7 * 96 / 72 * own.width / own.naturalWidth")) > 9.5
    assert max(each(tab, ".table .scroll", "(own.scrollLeft = 9999, own.scrollLeft)")) > 200
    edges = each(tab, "tbody th", "[own.getBoundingClientRect().left, own.getBoundingClientRect().right]")
    assert all(left >= 0 and right < 250 for left, right in edges)


@pytest.mark.parametrize("kind", ["run", "sweep"])
def test_every_column_and_row_fits_on_a4(tab, mailed, kind):
    tab.open(mailed[kind], A4_PX)
    tab.evaluate("""[...document.styleSheets[0].cssRules].filter((rule) => rule.media).forEach(({media}) => {
        media.mediaText = media.mediaText.replace("screen", "speech").replace("print", "all");
    })""")
    assert max(each(tab, "table, img", "own.getBoundingClientRect().right")) <= A4_PX
    assert set(each(tab, ".scroll", "getComputedStyle(own).maxHeight")) == {"none"}


def test_the_replay_finds_an_outage_and_its_cause(tab, mailed, run, names):
    tab.open(mailed["run"], 1366)
    until(lambda: each(tab, "#readout dd", "own.textContent"))
    tab.choose("#policy", list(run.summary["policies"]).index("Stuck"))
    tab.choose("#ue", 1)
    tab.click("#next-outage")
    causes = {
        round(100 * row["time_s"]): row["cause"].replace("_", " ").capitalize()
        for row in run.table("outages").to_pylist()
        if (row["policy"], row["drop"], row["ue_name"]) == ("Stuck", 0, names["ues"][1])
    }
    slot = int(tab.evaluate("document.getElementById('time').value"))
    assert causes[slot] in each(tab, "#readout dd", "own.textContent")
    painted = "own.getContext('2d').getImageData(0, 0, own.width, own.height).data.some(Boolean)"
    assert each(tab, "#map, #heat, #heat-beside", painted) == [True] * 3
