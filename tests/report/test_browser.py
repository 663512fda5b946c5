"""The report in headless Chromium, opened from a file."""

import os
import shutil
from dataclasses import replace
from fractions import Fraction
from importlib import resources
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.report import chromium
from boundcheck import catalog
from boundcheck.checks.check import evaluate_examples, prove
from boundcheck.checks.explain.statement import statement_of
from boundcheck.report import to_html
from boundcheck.results import Explanation, Formula, Run, Table
from tests.report.records import CLAIM_FILE, HOLDS, RUN, STATEMENT, refuted, with_text

pytestmark = pytest.mark.skipif(
    not shutil.which("chromium") and not os.environ.get("CI"), reason="no `chromium` on PATH"
)
EXAMPLES = Path(__file__).parents[2] / "examples"
PHONE = {"width": 390, "height": 800}
# A4 between the stylesheet's margins.
PAPER = {"width": 672, "height": 1000}
MANY = Run(tuple(refuted(f"slip-{index}", "misprint" if index % 2 else "gap") for index in range(60)))


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report, and fails the test if the page asks for anything or reports an error."""
    pages, problems = [], []
    file = tmp_path / "report.html"

    def visit(run=RUN, fragment="", **options):
        file.write_text(to_html(run), encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("request", lambda request: request.url.startswith(file.as_uri()) or problems.append(request))
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(file.as_uri() + fragment)
        return page

    yield visit
    for page in pages:
        page.close()
    assert problems == []


def shown(page):
    return page.locator(".claim:visible").evaluate_all("claims => claims.map(claim => claim.id.slice(6))")


def test_the_first_screen_tells_the_verdicts_apart(visit):
    page = visit(Run((*RUN.results, replace(HOLDS, id="lemma", proved=True))))
    for text in ("8 claims checked", "Not decided", "Misprints in a source", "Lei 2023"):
        expect(page.get_by_text(text).first).to_be_in_viewport()
    page.set_viewport_size(PHONE)
    counts = page.locator(".tally b")
    expect(counts).to_have_text(["1 proved", "1 holds", "4 refuted", "2 undecided"])
    expect(counts.last).to_be_in_viewport()
    assert len(set(counts.evaluate_all("all => all.map(each => getComputedStyle(each).color)"))) == 4


def test_filters_and_search_combine(visit):
    page = visit()
    page.select_option("[name=verdict]", "refuted")
    assert shown(page) == ["draft", "slip", "gap", "altered"]
    page.select_option("[name=source]", "Lei 2023")
    assert shown(page) == ["slip", "gap", "altered"]
    page.select_option("[name=tag]", "misprint")
    assert shown(page) == ["slip"]
    page.fill("[name=search]", "SUM(eta) a.11")
    assert shown(page) == ["slip"]
    page.fill("[name=search]", "nowhere")
    assert shown(page) == []
    page.get_by_text("Clear the filters").click()
    assert len(shown(page)) == 7


def test_a_link_opens_its_claim_even_when_it_is_filtered_out(visit):
    page = visit(fragment="#claim-stability")
    expect(page.locator("#claim-stability .encoded")).to_be_in_viewport()
    page.fill("[name=search]", "slip")
    page.click("nav >> text=division")
    expect(page.locator("#claim-division .case")).to_be_in_viewport()


def test_it_works_by_keyboard(visit):
    page = visit()
    page.focus("[name=search]")
    page.keyboard.type("slip")
    for key in ("Enter", "Tab", "Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#claim-slip .sides")).to_be_visible()


def test_the_claim_file_is_copied_and_downloaded_unchanged(visit):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    page.click("#claim-draft .copy")
    expect(page.locator("#claim-draft .copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == CLAIM_FILE
    with page.expect_download() as download:
        page.click("#claim-draft [download]")
    assert download.value.suggested_filename == "draft.claim.toml"
    assert download.value.path().read_text(encoding="utf-8") == CLAIM_FILE


def test_without_javascript_the_content_shows_and_dead_controls_do_not(visit):
    page = visit(java_script_enabled=False)
    page.click("#claim-stability > summary")
    for part in ("math", "figure", "table", "[download]"):
        expect(page.locator(f"#claim-stability {part}:visible").first).to_be_visible()
    expect(page.locator("#filters:visible, button:visible")).to_have_count(0)


def test_markup_in_any_field_stays_text(visit):
    markup = "\"'></title></pre></svg><script>document.title = 'ran'</script><img src=x><b id=injected>"
    page = visit(with_text(RUN, markup))
    assert page.title() == "boundcheck report"
    assert [page.locator(selector).count() for selector in ("script", "img", "#injected")] == [1, 0, 0]
    assert page.locator("h3").first.text_content() == markup


def test_nothing_is_wider_than_a_phone(visit):
    long = Formula("x" * 300, r"\frac{" + "x + " * 60 + "x}{2}")
    wide = replace(HOLDS, id="y" * 200, statement=replace(STATEMENT, formula=long, assumptions=(long,)))
    page = visit(Run((*RUN.results, wide)), viewport={"width": 320, "height": 700})
    page.click("#expand")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_dark_mode_is_dark_and_paper_is_light_with_every_claim_open(visit):
    page = visit(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 24, 28)")
    closed_height = page.locator("#claim-stability").bounding_box()["height"]
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator("#filters")).to_be_hidden()
    assert page.locator("#claim-stability").bounding_box()["height"] > 10 * closed_height
    expect(page.locator("#claim-draft .case")).to_have_text('x = "3/2"', use_inner_text=True)
    expect(page.locator("#claim-draft .case")).to_be_visible()


@pytest.fixture(scope="module")
def wide():
    """Real statements and a real proof, with a formula and a table that no page can hold."""
    long = Formula("x + " * 60 + "x", r"\frac{" + "x + " * 60 + "x}{2}")
    table = Table("Wide", tuple(f"column{index}" for index in range(9)), (("1/3 -> 0.123456789012",) * 9,))
    made = replace(
        HOLDS, id="wide", statement=replace(STATEMENT, formula=long), explanation=Explanation((), (table,))
    )
    real = (
        replace(refuted(name), statement=statement_of(catalog.load(name)))
        for name in ("lei-thm-4.8-printed", "notes-erm-printed", "lei-eq-F.5-rdp", "dp-fixed-size-as-poisson")
    )
    return Run((*RUN.results, made, *real, prove(EXAMPLES / "descent-lemma.claim.toml")))


CUT_OFF = """() => [...document.querySelectorAll("body *:not(svg *, math *, select, select *)")].filter(
    (part) => part.checkVisibility() && getComputedStyle(part).overflowX !== "visible"
        && part.scrollWidth > part.clientWidth + 1)"""


def test_whatever_a_phone_cuts_off_says_that_it_scrolls(visit, wide):
    page = visit(wide, viewport=PHONE)
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    sign = "getComputedStyle(part, '::before').content.includes('scroll')"
    page.wait_for_selector("#claim-wide .scroll.cut")
    signs = page.evaluate(f"({CUT_OFF})().map(part => {sign} && getComputedStyle(part).overflowX == 'auto')")
    assert len(signs) >= 2
    assert all(signs)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


@pytest.mark.parametrize("scripted", [True, False])
def test_nothing_is_missing_on_paper(visit, wide, scripted):
    page = visit(wide, viewport=PAPER, java_script_enabled=scripted)
    page.emulate_media(media="print")
    expect(page.locator("#claim-stability .probe .sides")).to_be_visible()
    lost = page.locator(
        ".claim :is(p, dd, td, li, figure, .formula, math):not(.file *, .screen-only, .screen-only *)"
    )
    assert (
        lost.evaluate_all(
            """all => all.filter(part => part.textContent.trim() && (!part.checkVisibility()
            || part.getBoundingClientRect().right > innerWidth + 1)).map(part => part.textContent)"""
        )
        == []
    )
    expect(page.locator("#claim-wide code.paper-only")).to_be_visible()


def test_each_refuted_privacy_claim_shows_its_two_values_apart(visit):
    files = (resources.files("boundcheck") / "catalog").iterdir()
    claims = [
        catalog.load(file.name.removesuffix(".claim.toml")) for file in files if file.name.startswith("dp-")
    ]
    results = [evaluate_examples(claim) for claim in claims if claim.spec.expect == "refuted"]
    page = visit(Run(tuple(results)), viewport=PHONE)
    page.click("#expand")
    assert len(results) >= 6
    for result in results:
        figure = page.locator(f"#claim-{result.id} figure:has(.gap)").first
        assert figure.locator(".gap").bounding_box()["height"] > 30, result.id
        for label in ("true eps", "claimed eps"):
            expect(figure.locator(".legend")).to_contain_text(label)
        high, low = map(float, figure.locator(".value").all_text_contents())
        assert high == pytest.approx(float(Fraction(result.counterexample.lhs[0])), rel=1e-3)
        assert low == pytest.approx(float(Fraction(result.counterexample.rhs[1])), rel=1e-3)


def test_search_reads_citations_as_people_write_them(visit):
    cited = refuted("cited", source="Lei 2023, Theorem 4.6")
    noted = replace(HOLDS, id="noted", statement=replace(STATEMENT, note="A Renyi bound, after Hölder."))
    page = visit(Run((*RUN.results, cited, noted)))
    for query in ("Lei's Theorem 4.6", "Lei’s thm 4.6,", "Thm. 4.6", "Thm.4.6"):
        page.fill("[name=search]", query)
        assert shown(page) == ["cited"], query
    for query in ("Rényi", "holder"):
        page.fill("[name=search]", query)
        assert shown(page) == ["noted"], query


def test_a_link_lands_below_the_filter_bar_when_that_has_two_rows(visit):
    page = visit(MANY, "#claim-slip-21", viewport={"width": 768, "height": 700})
    bar = page.locator("#filters").bounding_box()
    assert bar["height"] > 70
    assert 0 <= page.locator("#claim-slip-21").bounding_box()["y"] - (bar["y"] + bar["height"]) < 20


def test_a_reload_keeps_the_filter_the_open_claims_and_the_place(visit):
    page = visit(MANY)
    page.select_option("[name=tag]", "misprint")
    page.click("#claim-slip-41 > summary")
    before = page.locator("#claim-slip-41").bounding_box()
    page.reload()
    assert len(shown(page)) == 30
    expect(page.locator("#claim-slip-41 > summary")).to_be_in_viewport()
    assert page.locator("#claim-slip-41").bounding_box() == pytest.approx(before, abs=2)


def test_filtering_starts_at_the_first_match_and_clearing_keeps_the_focus(visit):
    page = visit(MANY, "#claim-slip-58")
    page.select_option("[name=tag]", "misprint")
    expect(page.locator("#claim-slip-1")).to_be_in_viewport()
    page.fill("[name=search]", "nowhere")
    page.get_by_text("Clear the filters").press("Enter")
    expect(page.locator("[name=search]")).to_be_focused()


def test_an_id_in_a_note_is_a_link(visit):
    noted = replace(HOLDS, statement=replace(STATEMENT, note="See slip-41, not slip-410."))
    page = visit(Run((noted, *MANY.results)), "#claim-stability")
    page.locator("#claim-stability .statement a").click()
    expect(page.locator("#claim-slip-41 .encoded")).to_be_in_viewport()
