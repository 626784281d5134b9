"""The replay in a browser, against the per-slot table of the same run."""

import twin


def readout(page):
    return dict(
        zip(*(page.locator(f"#readout {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True)
    )


def pictures(page):
    return page.locator("canvas").evaluate_all("all => all.map(canvas => canvas.toDataURL())")


def test_slider_and_pickers_show_the_recorded_slot(page, run, names):
    rows = {(row["policy"], row["ue_name"], row["slot"]): row for row in run.table("slots").to_pylist()[::-1]}
    before = pictures(page)
    for policy, label, ue, slot in (("persistence", "Persistence", 1, 70), ("oracle", "Oracle *", 2, 131)):
        page.select_option("#policy", label=label)
        page.select_option("#ue", index=ue)
        page.fill("#time", str(slot))
        row, shown = rows[policy, names["ues"][ue], slot], readout(page)
        assert row["drop"] == 0
        assert page.inner_text("#clock") == f"{slot / 100:.2f} s"
        assert [shown[name] for name in ("Cell", "Served beam", "Best beam")] == [
            str(row[name]) for name in ("cell", "beam", "best_beam")
        ]
        assert shown["SINR"] == f"{row['sinr_db']:.1f} dB".replace("-", "\N{MINUS SIGN}")
        assert all(new != old for new, old in zip(pictures(page), before, strict=True))
        before = pictures(page)
    page.fill("#time", "0")
    assert readout(page) == {"Link": "Not present"}


def test_play_and_next_outage(page, run, names):
    page.select_option("#policy", label="Stuck")
    page.select_option("#ue", index=0)
    page.select_option("#zoom", index=1)
    page.click("#next-outage")
    starts = [
        round(100 * row["time_s"])
        for row in run.table("outages").to_pylist()
        if (row["policy"], row["drop"], row["ue_name"]) == ("Stuck", 0, names["ues"][0])
    ]
    assert int(page.input_value("#time")) == min((slot for slot in starts if slot), default=starts[0])

    page.fill("#time", "145")
    page.click("#play")
    page.locator("#clock", has_text="1.49 s").wait_for()
    page.locator("#play", has_text="Play").wait_for()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_beam_in_line_of_sight_is_drawn_over_its_ue(page, run, names):
    covered = page.evaluate("""() => {
        element("policy").selectedIndex = 0;
        const ue = data.ues[0];
        return Array.from({length: ue.slots}, (_, step) => {
            const sample = ue.start + step, cell = data.cells[at("cell", sample)], [x, y] = place(sample);
            const [from, to] = beamEdges(cell, at("best_beam", sample), [x, y]).angles;
            const angle = Math.atan2(y - cell.y_m, x - cell.x_m);
            return at("los", sample) === 1 && from <= angle && angle <= to;
        });
    }""")
    assert sum(covered) > 0.9 * len(covered)


def test_on_a_wrapped_grid_each_best_beam_in_line_of_sight_is_drawn_over_its_ue(
    browser, tmp_path, monkeypatch
):
    for chart in ("event_map", "curves.continuity", "curves.loss_tail", "breakdowns.by_scene"):
        monkeypatch.setattr(f"twin.report.build.{chart}", lambda *_: None)
    radio = {"antennas": 8, "rows": 4, "codebook": "grid", "grid": {"zenith_deg": [98, 113]}}
    overrides = {"radio": radio, "layout": {"sites": 7, "downtilt_deg": 0}, "channel.los": "los"}
    overrides |= {"drops": 1, "duration_s": 0.03, "traffic.ues": 32, "ue.panels": 2}
    results = twin.run(
        twin.Scenario(), overrides=overrides, policies=["genie"], out=tmp_path, per_slot=True, workers=1
    )
    page = browser.new_page(offline=True)
    page.goto((tmp_path / "report.html").as_uri())
    covered = page.evaluate("""() => data.ues.map((ue) => {
        const sample = ue.start + 1, [x, y] = place(sample);
        const cell = nearestImage(data.cells[at("cell", sample)], [x, y]);
        const [from, to] = beamEdges(cell, at("beam", sample), [x, y]).angles;
        const past = (Math.atan2(y - cell.y_m, x - cell.x_m) - from + 4 * Math.PI) % (2 * Math.PI);
        return past <= to - from && to - from < 0.5;
    })""")
    assert sum(covered) >= 28
    page.select_option("#ue", index=5)
    shown, slots = readout(page), results.table("slots")
    assert shown["UE beam"] == str(slots["ue_beam"][5]) and len(slots["ue_beam"].unique()) > 4
    assert shown["Direction"].startswith("98°" if int(shown["Served beam"]) < 16 else "113°")
    page.close()


def test_ue_names_stay_text(page, names):
    assert page.locator("#ue option").all_text_contents() == names["ues"]
