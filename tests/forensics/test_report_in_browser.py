from pathlib import Path

import pytest

from ralph.application import run, seed
from support.campaigns import Scripted, section
from support.commands import ralph
from support.investigations import ISSUE, run_hostile
from support.needs import missing, program

pytestmark = pytest.mark.interop


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("the playwright package")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser):
    """The test fails if a page logs anything, or asks for anything but itself."""
    pages, complaints = [], []

    def opened(**options):
        ralph("report", "--out", "r.html")
        url, page = Path("r.html").absolute().as_uri(), browser.new_page(offline=True, **options)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: request.url == url or complaints.append(request.url))
        page.goto(url)
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert complaints == []


def visible_refs(page):
    return page.locator("#rows tr:visible td:nth-child(2) a").all_inner_texts()


def test_search_and_open_a_job_by_keyboard_alone(eventful, open_report):
    page = open_report()
    page.keyboard.press("/")
    page.keyboard.type("DESCRIBE dossier reviewed assemble committed")
    assert visible_refs(page) == ["dossier", "digest"]
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    story = page.locator("dialog[open]")
    assert story.locator("mark").inner_text().startswith("The firm dossier was founded")
    assert story.locator("blockquote p").inner_text().endswith("40 people in Oslo.")
    assert ISSUE in story.inner_text()
    assert story.locator(".picture a").all_inner_texts() == ["who", "where", "digest"]
    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: "#" not in url)
    assert page.evaluate("document.activeElement.textContent") == "dossier"


def test_a_dependency_opens_from_the_picture_and_back_returns(eventful, open_report):
    page = open_report()
    page.click("#rows a:text-is('digest')")
    page.click("dialog[open] .upstream a")
    page.wait_for_selector("dialog[open] h3:has-text('dossier')")
    page.go_back()
    page.wait_for_selector("dialog[open] h3:has-text('digest')")
    assert page.locator("dialog[open]").count() == 1


def test_parked_work_has_its_reason_and_can_be_picked_out(eventful, open_report):
    page = open_report()
    assert "depends on doubtful, which did not commit" in page.inner_text("#parked")
    page.select_option("#status", "needs_human")
    assert visible_refs(page) == ["doubtful", "stranded"]


def test_search_reaches_rows_past_the_first_page(ledger, open_report):
    seed(ledger, [*(section(f"firm-{n}") for n in range(60)), section("Société")])
    run(ledger, Scripted())
    page = open_report()
    assert len(visible_refs(page)) == 50
    page.click("#more")
    assert len(visible_refs(page)) == 61
    page.fill("#search", "societe")
    assert visible_refs(page) == ["Société"]


def test_model_text_stays_text(ledger, open_report):
    run_hostile(ledger)
    page = open_report()
    page.click("#rows a:text-is('<b>[red]x')")
    shown = page.inner_text("dialog[open] mark")
    assert shown.startswith("<script>document.title='ran'</script><img src=x")
    assert r"{{ 7*7 }}[bold red]loud[/] \x1b]0;title\x07\x1b[2J\x9b31m\u202eend" in shown
    assert page.locator("body script, img, i").count() == 0
    assert page.title().startswith("Ledger report")


def test_it_follows_the_colour_scheme_and_fits_a_phone(eventful, open_report):
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = open_report(color_scheme=scheme, viewport={"width": 360, "height": 700})
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert len(backgrounds) == 2


def test_paper_gets_every_story_or_the_open_one_alone(eventful, open_report):
    page = open_report()
    page.emulate_media(media="print")
    assert page.locator("dialog:visible").count() == 6
    page.click("#rows a:text-is('who')")
    page.wait_for_selector("dialog[open]")
    assert page.locator("dialog:visible").count() == 1 and page.is_visible("#audit")


def test_a_story_opens_with_scripts_turned_off(eventful, open_report):
    page = open_report(java_script_enabled=False)
    page.click("#rows a:text-is('who')")
    assert page.is_visible("#job-1 mark")
