"""The report of the committed results: its links, and how it looks in Chromium, from the disk and with no network."""

import shutil
from pathlib import Path

import pytest
from helpers import ROOT, check_report, make
from playwright.sync_api import sync_playwright

from support.report import claims
from support.report.sources import gather

NAMES = [path.stem for path in sorted((ROOT / "notebooks").glob("*.ipynb"))]
WIDTHS = [1280, 390]
#: The texts of the elements that are hidden, or that reach beyond the side of the screen or of a box that scrolls.
OUT_OF_VIEW = """elements => elements.filter(element => {
    const box = element.getBoundingClientRect(), frame = element.closest(".numbers, article").getBoundingClientRect();
    return !box.width || box.left < Math.max(0, frame.left) - 1 || box.right > Math.min(innerWidth, frame.right) + 1;
}).map(element => element.textContent)"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    build = tmp_path_factory.mktemp("build")
    assert "WARNING" not in make(build, "report")
    return build / "report"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser, site):
    """Opens a page. Any error of a script, and any request that fails or leaves the disk, fails the test."""
    context, faults = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("pageerror", faults.append)
    # A download counts as a navigation that was aborted.
    page.on("requestfailed", lambda request: request.failure == "net::ERR_ABORTED" or faults.append(request.url))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))

    def opened(name, width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((site / f"{name}.html").as_uri())
        return page

    yield opened
    context.close()
    assert not faults


def test_links_hold_and_every_figure_and_table_has_its_files(site):
    pages = check_report(site)
    figures = [figure for page in pages.values() for figure in page.select("article figure")]
    assert len({figure.img["alt"] for figure in figures}) == len(figures) > 40
    for name, notebook in gather(site, NAMES).items():
        article = pages[f"notebooks/{name}.html"].article
        for table in article.select(".numbers"):
            assert [link.text for link in table.find_next_sibling()("a")] == ["CSV", "LaTeX"]
            assert "NaN" not in table.text
        beside = {Path(link["href"]).name for link in article.select(".downloads a")}
        assert {file.name for file in notebook.files.values() if file.suffix in (".pdf", ".tex")} <= beside
    for words in ("10 trials × 2,000,000 steps", "50,000,000 steps", "games are cut after"):
        assert words in pages["index.html"].text
    assert len(pages["errata.html"].select("article h2")) >= 6


@pytest.mark.parametrize("width", WIDTHS)
def test_every_verdict_is_in_view_with_its_evidence(visit, site, width):
    page = visit("claims", width)
    verdicts = [claim["verdict"] for claim in claims.stated(gather(site, NAMES))]
    assert sorted(page.locator(".verdict").all_inner_texts()) == sorted(verdicts)
    assert page.locator(".verdict, .claims td").evaluate_all(OUT_OF_VIEW) == []
    page.get_by_role("link", name="evidence").first.click()
    page.wait_for_url("**/notebooks/*")
    assert page.locator(":target").count() == 1


@pytest.mark.parametrize("width", WIDTHS)
def test_pages_fit_the_screen_and_draw_their_figures_and_mathematics(visit, width):
    formulas = 0
    for name in ["index", *(f"notebooks/{name}" for name in NAMES)]:
        page = visit(name, width)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)"), name
        assert page.locator(".verdict, .stacked td, math[display=block]").evaluate_all(OUT_OF_VIEW) == [], name
        assert "$" not in "".join(page.locator("article p").all_inner_texts()), name
        formulas += page.locator("math").count()
    assert formulas > 20
    above, below = (part.bounding_box() for part in visit("index", width).locator("mfrac > *").all())
    assert above["y"] + above["height"] <= below["y"]


@pytest.mark.parametrize("width", WIDTHS)
def test_a_page_opens_with_its_finding_and_shows_code_on_request(visit, width):
    page = visit("notebooks/lu_tables", width)
    assert page.locator("strong", has_text="Finding").bounding_box()["y"] < 800
    assert not page.locator("pre:visible").count()
    page.get_by_label("Show all the code").check()
    assert page.locator("pre:visible").count() > 5


def test_a_long_table_keeps_its_headings(visit):
    box = visit("notebooks/mujoco").locator(".numbers").first
    assert box.evaluate("box => { box.scrollTop = box.scrollHeight; return box.scrollTop }") > 0
    assert box.locator("thead th").first.bounding_box()["y"] == pytest.approx(box.bounding_box()["y"], abs=2)


def test_a_link_gives_the_committed_file(visit):
    page = visit("notebooks/lu_tables")
    with page.expect_download() as download:
        page.locator('a[href$="lu-table1.csv"]').first.click()
    assert Path(download.value.path()).read_bytes() == (ROOT / "data/results/tables/lu-table1.csv").read_bytes()


def test_search_finds_the_manual_and_the_notebooks(visit):
    page = visit("index")
    page.get_by_placeholder("Search").fill("Box2D")
    page.keyboard.press("Enter")
    for found in ("docs/lunar-lander.html", "notebooks/lunar_lander.html"):
        page.locator(f'#search-results a[href^="{found}"]').first.wait_for()
