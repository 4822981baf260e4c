"""The page in Chromium."""

import re
import shutil

import pytest
from report_support import AWKWARD, NAMES, published, study

import pytest_heurbench as hb

OFFLINE = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip
SCRIPT = "<script>document.title = 'run'</script>"


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    folder = tmp_path_factory.mktemp("report")
    results = study([*NAMES[:6], *AWKWARD, SCRIPT], 300, 1, sizes=2)
    results.records[0].status, results.records[0].message = "error", SCRIPT
    failed = hb.Verdict(experiment="toy", gate=SCRIPT, outcome="failed", summary="Too far.")
    assert published(results, folder, verdicts=[failed]) == []
    shutil.rmtree(folder / "figures")  # the page needs nothing beside it
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=OFFLINE)
        page, events = browser.new_page(offline=True), []
        page.on("request", lambda request: events.append(request.url))
        page.on("pageerror", events.append)
        page.goto((folder / "report.html").as_uri())
        yield page, events
        browser.close()


@pytest.fixture
def page(opened):
    page, _ = opened
    page.set_viewport_size({"width": 1280, "height": 720})
    page.emulate_media(media="screen", color_scheme="light")
    return page


def style(page, selector, name):
    return page.eval_on_selector(selector, "(e, name) => getComputedStyle(e)[name]", name)


def test_it_loads_nothing_else_and_opens_with_the_verdict(opened, page):
    assert opened[1] == [page.url]
    assert page.title().startswith("heurbench: 1 of 1 gate failed")
    assert SCRIPT in page.inner_text("#verdicts")
    assert page.eval_on_selector("#overview", "e => e.offsetTop + e.offsetHeight") < 720


def test_every_figure_has_a_caption_and_no_id_repeats(page):
    captions = page.eval_on_selector_all(
        "figure", "all => all.map(e => e.lastElementChild.textContent)"
    )
    assert len(captions) > 5
    assert all(re.search("better|polynomial", caption) for caption in captions)
    ids = page.eval_on_selector_all("[id]", "all => all.map(e => e.id)")
    assert len(ids) == len(set(ids))


def test_the_keyboard_switches_an_algorithm_off_and_on(page):
    def shown():
        return page.eval_on_selector_all(
            "svg text", "all => all.filter(e => e.getClientRects().length).map(e => e.textContent)"
        )

    page.get_by_role("checkbox", name="two_opt").focus()
    page.keyboard.press("Space")
    assert "two_opt" not in shown()
    assert "annealing" in shown()
    curves = page.locator("g.off > path").count()
    assert curves > page.locator("figure").count()
    page.keyboard.press("Space")
    assert "two_opt" in shown()


def test_the_table_sorts_and_filters_all_its_rows(page):
    table = page.locator(".table", has_text="Mean gap by instance")
    names = table.locator("tbody th")
    assert names.count() == 200
    table.locator("thead button", has_text="instance").press("Enter")
    table.locator("thead button", has_text="instance").press("Enter")
    assert names.all_inner_texts()[:2] == ["i299", "i298"]
    for _ in range(2):
        table.locator("thead button", has_text="annealing").press("Enter")
    column = table.locator("thead th").all_inner_texts().index("annealing") + 1
    worst, *gaps = table.locator(f"tbody td:nth-child({column})").all_inner_texts()
    assert worst == "∞"
    assert gaps == sorted(gaps, key=lambda text: -float(text[:-1]))
    table.locator("input").fill("I29")
    assert sorted(names.all_inner_texts()) == ["i29", *(f"i29{n}" for n in range(10))]
    table.locator("input").fill("")
    table.locator(".filter button").press("Enter")
    assert names.count() == 300


def test_a_phone_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_figures_follow_the_dark_theme_but_print_light(page):
    assert style(page, "svg text", "fill") == "rgb(26, 26, 26)"
    page.emulate_media(color_scheme="dark")
    assert style(page, "svg text", "fill") == "rgb(232, 234, 237)"
    assert style(page, "svg g > path", "fill") == style(page, ".card", "backgroundColor")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins
    assert style(page, "svg text", "fill") == "rgb(26, 26, 26)"
    assert style(page, ".switches", "display") == "none"
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
