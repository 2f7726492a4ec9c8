"""The page, in a real browser."""

import ast
import csv
import io
import os
import re
import shutil
from contextlib import ExitStack
from datetime import datetime, timedelta
from importlib.resources import files
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.slow

VIEWS = ["overview", "words", "contexts", "reader", "trends", "compare", "map", "course"]
OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
PATIENCE = 60_000  # milliseconds; a checkout may have kernels to compile


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("TEXTBITS_REQUIRE_BROWSER") else pytest.skip)("no chromium")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE.split())


@pytest.fixture(scope="module")
def address(explore, books):
    with explore(*books[0], "--no-browser") as (address, _):
        yield address


@pytest.fixture
def page(browser, address):
    """A tab in which an exception, a breach of the policy or an outside request fails the test."""
    page, faults = browser.new_page(viewport={"width": 1366, "height": 768}, locale="en"), []
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda said: "Failed to load" in said.text or faults.append(said.text))
    page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))

    def visit(server=address, **state):
        page.goto(f"{server}#{urlencode(state, doseq=True)}")
        expect(page.locator(f"#view-{state.get('view', 'overview')}[aria-current]")).to_be_visible()
        expect(page.locator("[aria-busy]")).to_have_count(0)

    page.visit = visit
    yield page
    page.close()
    assert faults == []


def downloaded(page, panel, button):
    with page.expect_download() as download:
        page.locator(f"[data-panel={panel}]").get_by_role("button", name=button).click()
    return download.value.path().read_text("utf-8-sig")


@pytest.mark.parametrize(("lang", "width"), [("en", 1366), ("fr", 820)])
def test_every_view_draws_fits_and_keeps_text_as_text(page, lang, width):
    page.set_viewport_size({"width": width, "height": 900})
    for view in VIEWS:
        page.visit(view=view, lang=lang, q="onerror", doc=1, at=8000)
        assert page.locator(".panel").count() > 0
        assert page.locator(".failure, main img, figure:empty").count() == 0, view
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
        assert not re.search(r"undefined|NaN|\bnull\b|\[object|\{\d", page.inner_html("body")), view
        assert "<img src=x" in page.inner_text("header")
    assert page.inner_text("#view-words") == {"en": "Words", "fr": "Mots"}[lang]


def test_a_word_leads_to_its_contexts_and_into_the_reader_and_back(page):
    page.visit(view="words", containing="amour")
    page.locator("tbody").get_by_role("link", name="amour").click()
    expect(page.locator(".finding")).to_contain_text("9 matches in 9 documents")
    page.locator(".lines a").nth(2).click()
    for _ in "before", "after a reload":
        expect(page.locator("mark.current")).to_have_text("amour")
        expect(page.locator("mark.current")).to_be_in_viewport()
        expect(page.locator("article")).to_contain_text("l'amour du livre2")
        page.reload()
    page.click("#view-map")
    expect(page.locator("[data-name=tree] a:has(rect)")).to_contain_text("Livre 2")
    page.go_back()
    page.locator("article").get_by_text("livre2").click()
    expect(page.locator(".finding")).to_contain_text("1 match in 1 document")
    page.go_back(), page.go_back()
    expect(page.locator(".lines a")).to_have_count(9)


def test_a_slow_answer_shows_a_skeleton_and_then_the_match(page):
    held = []
    page.route("**/json/passage", lambda route: held.append(route))
    page.visit(view="contexts", q="amour")
    page.locator(".lines a").first.click()
    expect(page.locator("[data-panel=passage] .skeleton")).to_be_visible()
    held[0].continue_()
    expect(page.locator("mark.current")).to_be_in_viewport(timeout=5000)


def test_one_filter_applies_to_every_view(page, books):
    page.visit()
    page.click("#filter")
    for author in books[1][1:]:
        page.locator("dialog").get_by_label(author).check()
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#table-documents tbody tr")).to_have_count(6)
    page.click("#filter")
    page.locator("dialog select").select_option("year")
    page.get_by_label("From").fill("1870")
    page.keyboard.press("Enter")
    expect(page.locator(".size")).to_contain_text("4 documents")
    page.click("#view-map")
    expect(page.locator("[data-name=tree] a")).to_have_count(4)
    page.fill("#q", "amour"), page.keyboard.press("Enter")
    expect(page.locator(".lines a")).to_have_count(4)


def test_it_works_by_keyboard(page):
    page.visit()
    page.keyboard.press("/"), page.keyboard.type("amour\n")
    expect(page.locator(".lines a")).to_have_count(9)
    page.focus("#sort-3"), page.keyboard.press("Enter")
    expect(page.locator("#sort-3[aria-pressed=true]")).to_be_focused()
    for key in "Tab", "Tab", "ArrowDown", "ArrowDown", "ArrowDown", "Enter":
        page.keyboard.press(key)
    expect(page.locator("article")).to_contain_text("livre3")


def focus_after(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return page.locator(":focus")


def test_the_readers_words_are_one_stop_with_arrows(page):
    page.visit(view="contexts", q="amour")
    page.locator(".lines a").nth(2).click()
    expect(page.locator("mark.current")).to_be_visible()
    page.focus("#at")
    expect(focus_after(page, "Tab")).to_have_text("amour")
    expect(focus_after(page, "ArrowRight", "ArrowRight")).to_have_text("livre2")
    here = page.locator(":focus").bounding_box()
    below = focus_after(page, "ArrowDown").bounding_box()
    assert 0 < below["y"] - here["y"] < 3 * here["height"]
    assert abs(below["x"] - here["x"]) < 80
    expect(focus_after(page, "Tab")).to_have_id("previousPage")
    focus_after(page, "Shift+Tab", "Home", "End")
    word = page.inner_text(":focus")
    page.keyboard.press("Enter")
    expect(page.locator(".lines mark").first).to_have_text(word)
    page.go_back()
    expect(page.locator("article span").last).to_be_focused()


def test_whatever_the_pointer_can_use_the_keyboard_can_reach(page):
    unreached = """() => [...document.querySelectorAll("main :is(a, [data-tip], article span)")]
        .filter((each) => !each.matches("a, button, [tabindex]") || each.tabIndex < 0 &&
            !each.closest("svg, tbody, article, .lines, .cloud, .prose, dl")
                .querySelector("[tabindex='0']"))
        .map((each) => each.outerHTML)"""
    for view in VIEWS:
        page.visit(view=view, q="mer", doc=1)
        assert page.evaluate(unreached) == [], view
    cells = page.locator("[data-name=transitions] [data-tip]")
    size = round(cells.count() ** 0.5)
    cells.first.focus()
    focus_after(page, "ArrowDown", "ArrowDown", "ArrowRight")
    expect(cells.nth(2 * size + 1)).to_be_focused()
    expect(page.locator("#tip")).to_have_text(cells.nth(2 * size + 1).get_attribute("data-tip"))
    expect(page.locator("#tip")).to_be_visible()


def test_the_focus_outlasts_a_slow_answer(page):
    page.visit(view="reader", doc=1)
    held = []
    page.route("**/json/passage", lambda route: held.append(route))
    page.press("#nextPage", "Enter")
    expect(page.locator("[data-panel=passage] .skeleton")).to_be_visible()
    held[0].continue_()
    expect(page.locator("#nextPage")).to_be_focused(timeout=5000)


def test_a_late_answer_does_not_move_a_button_that_is_being_pressed(page):
    page.clock.install()
    page.visit()
    held = []
    page.route("**/json/generation", lambda route: held.append(route))
    page.click("#view-course")
    expect(page.locator(".panel[aria-busy]")).to_have_count(1)
    page.fill("#message", "la mer"), page.hover("#message-apply")
    page.clock.pause_at(datetime.now() + timedelta(hours=1))  # or a slow machine ends the press
    page.mouse.down()
    with page.expect_request_finished():
        held[0].continue_()
    page.wait_for_timeout(100)
    page.mouse.up()
    page.clock.resume()
    expect(page.locator("[data-panel=surprisal] .prose")).to_have_text("la mer", timeout=10_000)


def test_a_click_that_leaves_a_text_box_counts_too(page):
    page.visit(view="words")
    page.fill("#containing", "amour")
    page.click("#order-1", delay=500)
    expect(page.locator("#order-1[aria-pressed=true]")).to_be_visible(timeout=5000)
    expect(page.locator("#containing")).to_have_value("amour")


def test_tables_sort_and_download_and_figures_download(page):
    page.visit(rows=3)
    page.locator("th").get_by_role("button", name="year").click()
    expect(page.locator("#table-documents tbody tr").first).to_contain_text("1906")
    rows = list(csv.DictReader(io.StringIO(downloaded(page, "documents", "CSV"))))
    assert (len(rows), rows[0]["title"]) == (9, "'=Livre 8")
    saved = ElementTree.fromstring(downloaded(page, "groups", "SVG"))
    assert "O'Neil" in saved.itertext()
    assert {node.tag.partition("}")[2] for node in saved.iter()} == {"svg", "g", "rect", "text"}
    page.locator("[data-panel=groups]").get_by_role("button", name="Python").click()
    expect(page.locator("dialog pre")).to_contain_text("corpus.groups('author')")


def test_the_course_follows_a_pasted_text(page):
    page.visit(view="course", source="text")
    expect(page.locator(".notice")).to_contain_text("Paste a text")
    page.fill("#text", "abab abab"), page.click("#text-apply")
    expect(page.locator("[data-panel=letters] .finding")).to_contain_text("1.00")
    page.fill("#message", "🙂 abab <b>"), page.click("#order-1")
    expect(page.locator("#order-1[aria-pressed=true]")).to_be_visible()
    page.click("#message-apply")  # the text has outlasted the redrawing
    expect(page.locator("[data-panel=surprisal] .prose")).to_have_text("🙂 abab <b>")


@pytest.mark.parametrize(
    ("state", "said"),
    [
        ({"view": "contexts"}, "Follow a word"),
        ({"view": "contexts", "q": "absent"}, "No match"),
        ({"view": "contexts", "q": "/(/"}, "cannot be shown"),
        ({"view": "course", "source": "text", "text": "a"}, "Paste a text"),
        ({"view": "reader", "doc": 99}, "no such document"),
        ({"view": "map", "where": "year = 1850"}, "needs three documents"),
        ({"view": "compare", "where": "year = 1850"}, "only one group"),
        ({"view": "words", "where": "year > 3000"}, "No text passes"),
        ({"view": "words", "where": "age > 3"}, "Unknown field"),
    ],
)
def test_empty_and_error_states_say_what_happened(page, state, said):
    page.visit(**state)
    expect(page.locator(".notice")).to_contain_text(said)


AWKWARD_TABLE = """\
text,kind,size,series,year,weight
un chat,A,1,x,45000,"1,870"
un chien,B,big,x,45001,"2,500"
un rat,,3,y,45002,
un loup,A,4,,45003,
,C,5,y,45004,"2,500"
12 34,a,6,y,45005,
"""


def test_the_librarys_messages_are_in_french(page, explore, tmp_path):
    (tmp_path / "a.csv").write_text(AWKWARD_TABLE)
    wrong = ["age > 1", "kind", "size > 1 and size < 3", "size > 1/2/2020", "kind = b", "size > 0"]
    wrong += ["size > 1|2", "size > 1,000", "year > 1900", "weight > 1"]
    queries = ["/(/", "!", "'", "a*" * 600, "l'a|b'c " * 12, " ".join(f"{n}*" for n in range(300))]
    states = [
        *({"view": "words", "where": condition} for condition in wrong),
        *({"view": "contexts", "q": q} for q in queries),
        {"view": "words", "containing": "un chat"},
        {"view": "reader", "doc": 9},
        {"view": "trends", "q": "chat, absent", "by": "kind"},
        {"view": "trends", "q": "rat", "by": "kind", "where": "size = 3"},
        {"view": "compare", "by": "kind", "unit": "series"},
        {"view": "map", "by": "series"},
        {"view": "map", "color": "weight", "where": "size = 3|4|6"},
        {"view": "course", "doc": 4, "only": 1},
        {"view": "course", "doc": 5, "only": 1},
    ]
    with explore(tmp_path / "a.csv", "--no-browser") as (address, _):
        for state in states:
            page.visit(address, lang="fr", **state)
            assert page.locator(":is(.failure p, .note)[lang=fr]").count(), state
            assert page.locator("p[lang=en]:is(.failure *, .note)").all_inner_texts() == []


def test_notes_on_the_files_are_shown_in_both_languages(page, explore, tmp_path):
    (tmp_path / "texts").mkdir()
    for name in "a.txt", "b.txt", "c.txt", ".hidden":
        (tmp_path / "texts" / name).write_text("un chat")
    (tmp_path / "m.csv").write_text("file,author\na,Ann\nz,Zoe\n")
    with explore("texts", "--metadata", "m.csv", "--no-browser", cwd=tmp_path) as (address, _):
        for lang, said in ("en", "no row in m.csv: 2 (first: "), ("fr", "dans m.csv : 2 (dont "):
            page.visit(address, lang=lang)
            notes = page.locator(f"[data-panel=summary] .note[lang={lang}]").all_inner_texts()
            assert len(notes) == 3
            assert said in re.sub("[\u2068\u2069]", "", " ".join(" ".join(notes).split()))


def test_the_library_still_words_its_messages_as_the_page_expects(page):
    page.visit()
    known = page.evaluate("import('./messages.js').then((m) => ({...m.MESSAGES, ...m.COUNTED}))")
    trees = (ast.parse(path.read_text("utf-8")) for path in files("textbits").rglob("*.py"))
    nodes = (node for tree in trees for node in ast.walk(tree))
    written = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    composed = (  # of several strings; the tests above provoke them
        "No document has a",
        "Documents left out, with no",
        "Side",
        "Skipped",
        "Of the results",
        "Unknown field",
    )
    checked = (template for template in known if not template.startswith(composed))
    parts = (part for template in checked for part in re.split(r"\{\d\}", template))
    assert [part for part in parts if part not in written] == []


def test_a_few_odd_years_leave_a_field_of_years(page, explore, tmp_path):
    years = [*range(1840, 1880, 4), "1851-1853"]
    (tmp_path / "texts").mkdir()
    for name in *years, "unlisted":
        (tmp_path / f"texts/{name}.txt").write_text("un chat")
    (tmp_path / "m.csv").write_text("file,year\n" + "".join(f"{y}.txt,{y}\n" for y in years))
    with explore("texts", "--metadata", "m.csv", "--no-browser", cwd=tmp_path) as (address, _):
        page.visit(address)
        expect(page.locator("#by")).to_have_value("year:10")
        page.locator("[data-name=groups] a", has_text="6").first.click()
        expect(page.locator(".size")).to_contain_text("3 documents")


def test_a_point_along_a_book_leads_to_its_first_match(page):
    page.visit(view="trends", q="mer", doc=2)
    counts = list(map(int, page.locator("#table-trends td:nth-child(3)").all_inner_texts()))
    page.locator("#table-trends a").nth(15).click()
    expect(page.locator(".position")).to_contain_text(re.compile(rf"\b{sum(counts[:15]) + 1}\W+of"))
    expect(page.locator("mark.current")).to_be_in_viewport()


def test_stems_lead_to_their_words_and_any_author_to_their_texts(page, explore, tmp_path):
    authors = ["ann", "=a|b", 'L\'ami "X"']
    with (tmp_path / "a.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("text", "author"), *(("il pense", a) for a in authors)])
    with explore(tmp_path / "a.csv", "--stem", "fr", "--no-browser") as (address, _):
        page.visit(address, view="words")
        page.locator("tbody").get_by_role("link", name="pens").click()
        expect(page.locator(".lines a")).to_have_count(3)
        for ticked in authors[2:], authors[:2]:
            page.visit(address, view="words")
            page.click("#filter")
            for author in ticked:
                page.locator("dialog").get_by_label(author).check()
            page.get_by_role("button", name="Apply").click()
            expect(page.locator(".size")).to_contain_text(re.compile(rf"^{len(ticked)}\s.* of"))


def test_progress_is_shown_while_the_corpus_loads(page, address):
    status = {"name": "books", "step": "counting", "documents": 1200, "bytes": 5e6}
    page.route("**/status", lambda route: route.fulfill(json=status))
    page.goto(address)
    expect(page.locator(".notice")).to_contain_text("1,200 documents")
    status.update(step="ready", notes=["Two files were skipped."])
    expect(page.locator("[data-panel=summary]")).to_contain_text("Two files were skipped.")


def test_arabic_chinese_and_a_server_that_has_stopped(page, explore):
    with ExitStack() as stack:
        address, _ = stack.enter_context(explore("scripts", "--no-browser"))
        page.visit(address, view="contexts", q="البحر")
        before, match = (page.locator(f".context {s}").first for s in (".left", "mark"))
        assert before.bounding_box()["x"] > match.bounding_box()["x"]
        page.locator(".lines a").first.click()
        page.locator("mark.current").focus()
        expect(focus_after(page, "ArrowLeft")).to_have_text("في")
        page.go_back()
        expect(match).to_be_visible()
        page.fill("#q", "上海"), page.keyboard.press("Enter")
        expect(match).to_have_text("上海")
        expect(page.locator(".note")).to_contain_text("even inside a longer word")
        assert before.bounding_box()["x"] < match.bounding_box()["x"]
        page.locator(".lines a").last.click()
        expect(page.locator("article mark")).to_have_text(["上海"] * 5)
        page.click("#view-trends")
        expect(page.locator("[data-panel=trends]")).to_contain_text("only the whole word")
    page.click("#view-words")
    expect(page.locator(".failure")).to_contain_text("has stopped")


def test_each_message_has_both_languages_with_the_same_values(page):
    page.visit()
    strings = page.evaluate("import('./strings.js').then((module) => module.STRINGS)")
    for key, texts in strings.items():
        english, french = (sorted(re.findall(r"\{\d\|?", text)) for text in texts)
        assert english == french, key
    sources = "".join(
        file.read_text("utf-8") for file in (files("textbits.explorer") / "page").iterdir()
    )
    assert (
        set(re.findall(r'\b(?:t|titled|figures|notice|invitation|step)\("([^"]+)"', sources))
        <= strings.keys()
    )
