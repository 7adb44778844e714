"""The HTML report, in Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

from cubinet.report import history
from report.test_names import KERNELS

HOSTILE = "</script><img src=x onerror=\"document.title='run'\"><!--&amp;"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs `chromium` on PATH, as from `apt-get install chromium`")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def show(browser, cubinet, tmp_path):
    """Opens a report. The page may log no error, and ask for nothing but itself."""
    faults, requests = [], []

    def open_report(*words, **context):
        cubinet("report", *words, "--output", tmp_path / "report.html")
        page = browser.new_page(**context)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    assert faults == []
    assert set(requests) == {(tmp_path / "report.html").as_uri()}


def column(page, section, number):
    return page.locator(f"#{section} td:nth-child({number})").all_inner_texts()


def test_the_plots_are_to_scale(show, saved):
    page = show(saved([{"registers": 200}, {"registers": 50}]))
    assert {"Timeline", "Cache by gencode", "Hungriest compiles", "What fills the wheels"} < set(
        page.locator("h2").all_inner_texts()
    )
    cells = page.locator("#kernels td:first-child")
    shares = cells.evaluate_all(
        "cells => cells.map(cell => cell.style.getPropertyValue('--share'))"
    )
    assert shares == ["1", "0.25"]
    first, beside, later = (bar.bounding_box() for bar in page.locator("#timeline rect").all())
    assert first["x"] == beside["x"] and first["y"] + first["height"] < beside["y"]
    assert later["x"] == pytest.approx(first["x"] + first["width"], abs=3)


def test_thousands_of_rows_page_sort_and_filter(show, saved):
    page = show(saved([{"code_bytes": number + 1} for number in range(5000)]))
    assert len(column(page, "kernels", 8)) == 15
    page.click("#kernels footer button")
    assert page.inner_text("#kernels footer").startswith("515 of 5000 rows")
    page.click("#kernels th:has-text('Code') button")
    assert column(page, "kernels", 8)[0] == "kernel4999()"
    page.click("#kernels th:has-text('Code') button")
    assert column(page, "kernels", 5)[:2] == ["1 B", "2 B"]
    page.fill("#kernels input", " SM_80  kernel1234 ")
    assert column(page, "kernels", 8) == ["kernel1234()"]
    assert "longest 5000 of 5001" in page.inner_text("#timeline")


def test_names_stay_text(show, saved):
    page = show(saved([{"name": HOSTILE}], label=HOSTILE))
    assert column(page, "kernels", 8) == [HOSTILE]
    assert page.title() == page.inner_text("h1") == f"cubinet report: build {HOSTILE}"
    assert page.locator("img").count() == 0


def test_a_failed_comparison_comes_first(show, saved):
    page = show(saved([{"spill_loads": 4}]), "--base", saved([{}]))
    assert "1 case of new spills" in page.inner_text(".warning")
    assert page.locator("section").first.locator("tr.fails").count() == 1


def test_a_narrow_dark_screen_does_not_scroll_sideways(show, saved):
    build = saved([{"name": "x" * 3000}], label="//" + "y" * 200)
    page = show(build, viewport={"width": 360, "height": 700}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 27)"


def test_long_names_show_what_differs_and_open_whole(show, saved):
    page = show(saved([{"name": name} for name in KERNELS]))
    shown = column(page, "kernels", 8)
    assert len(set(shown)) == len(KERNELS) and max(map(len, shown)) < 260
    assert "bfloat16_t" in shown[-1] and "Tile<1280>" in shown[-1]
    page.locator("#kernels summary").last.click()
    assert KERNELS[-1] in column(page, "kernels", 8)[-1]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_each_kind_of_bar_has_its_own_colour(show, make_build, tmp_path, scheme):
    build = make_build([{}] * 5)
    actions, steps = build.graph.actions, ["CudaPtx", "CudaFront", "CudaHost"]
    for name, step in zip(actions, steps, strict=False):
        actions[name] = actions[name]._replace(step=step)
    last = [*actions][-2]
    actions[last] = actions[last]._replace(outcome="failed")
    (tmp_path / "build.json").write_text(json.dumps(history.encode(build)))
    bars = show(tmp_path / "build.json", color_scheme=scheme).locator("#timeline rect")
    assert len(set(bars.evaluate_all("all => all.map(bar => getComputedStyle(bar).fill)"))) == 6
