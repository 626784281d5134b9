"""The report in a browser."""


def test_names_stay_text(page, names):
    assert page.evaluate("window.ran") is None
    assert page.inner_text("h1") == names["scenario"]
    assert names["policy"] in page.locator("#table .policy").all_inner_texts()
    assert page.locator("script").count() == 2
    assert all(page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth > 0)"))
