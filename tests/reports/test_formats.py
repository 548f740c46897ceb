import csv
import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pypdfium2 import PdfDocument

from tests.support import reporting
from tests.support.pdfs import links_in, pages_of, reader, squeezed
from tests.support.reporting import FORMULA, TRAPS, Fleet, in_code, in_test, live, source
from trustsweep.registry.database import open_registry
from trustsweep.reports.formats import Rendering
from trustsweep.reports.typesetting import BREAK, breakable, missing_glyphs
from trustsweep.reports.wording.faults import link_to

REVIEW = "https://sweeps.example.com/review"
NO_FONT_HAS = "\U0010fffd"


def two_hundred(fleet):
    return reporting.two_hundred(fleet, weeks=2)


SCENARIOS = [*reporting.SCENARIOS, pytest.param(two_hundred, marks=pytest.mark.heavy)]


@pytest.fixture(scope="module")
def rendering_of(tmp_path_factory):
    renderings = {}

    def made(scenario):
        if scenario not in renderings:
            folder = tmp_path_factory.mktemp("fleet")
            with open_registry(f"sqlite:///{folder}/registry.db") as registry:
                scenario(fleet := Fleet(registry, folder, reports={"formats": [], "review_url": REVIEW}))
                renderings[scenario] = fleet.rendering
        return renderings[scenario]

    return made


def on_paper(rendering, paper):
    return Rendering(rendering.snapshot, rendering.settings.model_copy(update={"paper": paper})).render("pdf")


def letters_by_page(pdf):
    """Each page's size, and the left, bottom, right and top of each letter on it, from its lower left corner."""
    with PdfDocument(pdf) as document:
        for page in document:
            text = page.get_textpage()
            inked = [at for at in range(text.count_chars()) if text.get_text_range(at, 1).strip()]
            yield page.get_size(), [text.get_charbox(at, loose=True) for at in inked]


@pytest.mark.parametrize("paper", ["a4", "letter"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_page_one_fits_and_no_page_overflows_or_is_nearly_empty(rendering_of, scenario, paper):
    pdf = on_paper(rendering := rendering_of(scenario), paper)
    first = squeezed(reader(pdf).pages[0].extract_text())
    for part in (rendering.report.page_one.headline, "Blind spots", "Proposals acted on"):
        assert squeezed(part) in first
    pages = list(letters_by_page(pdf))
    assert len(pages) <= 80
    for (width, height), letters in pages:
        assert round(width) == {"a4": 595, "letter": 612}[paper]
        assert all(left > 40 and right < width - 40 for left, _, right, _ in letters)
        assert len({round((height - bottom) / 6) for _, bottom, _, _ in letters if bottom <= 44}) == 1, (
            "only the footer"
        )
        assert min(bottom for _, bottom, _, _ in letters if bottom > 44) < 0.7 * height


def test_the_formats_agree(rendering_of):
    rendering = rendering_of(reporting.bad_week)
    report = json.loads(rendering.render("json"))
    causes = [cause for agent in report["agents"] if agent["needs_attention"] for cause in agent["causes"]]
    stated = [report["page_one"]["headline"], report["run_id"], report["trend_text"]]
    stated += [agent[key] for agent in report["agents"] for key in ("id", "score_text", "trust_stage")]
    stated += [cause[key] for cause in causes for key in ("id", "title", "consequence", "fix")]
    stated += [each["why"] for each in report["gaps"]]
    markdown = rendering.render("markdown").decode().replace("\\", "")
    for text in (" ".join(pages_of(rendering.render("pdf"))), markdown):
        assert [each for each in stated if squeezed(each) not in squeezed(text)] == []
    rows = csv.DictReader(io.StringIO(rendering.render("csv").decode("utf-8-sig")))
    assert {row["lineage"] for row in rows if row["state"] == "open"} == {cause["id"] for cause in causes}


def test_the_pdf_can_be_navigated_and_read_aloud(rendering_of):
    rendering = rendering_of(reporting.bad_week)
    pdf = rendering.render("pdf")
    document = reader(pdf)
    titles = [each.title for each in document.outline if not isinstance(each, list)]
    assert {"Contents", "The fleet", "Trends", "Agents that need attention", "Coverage of standards"} <= set(titles)
    assert "/StructTreeRoot" in document.root_object
    assert b"pdfuaid" in document.root_object["/Metadata"].get_data()
    assert f"Page 2 of {len(document.pages)}" in pages_of(pdf)[1]
    assert {each.review.url for each in rendering.report.page_one.decisions} <= links_in(pdf)
    assert not any(page.images for page in document.pages), "charts are vectors"
    assert rendering.render("pdf") == pdf


def test_hostile_text_stays_text_in_the_pdf(rendering_of):
    pdf = rendering_of(reporting.hostile).render("pdf")
    text = squeezed(" ".join(pages_of(pdf)))
    assert [trap for trap in (*TRAPS[:3], "{{ 7*7 }} {% x", TRAPS[4]) if squeezed(trap) not in text] == []
    assert not re.search("[\x00\x1b\u202e]", text)
    assert all(link.startswith(REVIEW) for link in links_in(pdf))


def test_hostile_text_stays_text_in_the_markdown(rendering_of):
    markdown = rendering_of(reporting.hostile).render("markdown").decode()
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    blocks = parser.parse(markdown)
    tokens = [*blocks, *(child for each in blocks for child in each.children or ())]
    assert not {"image", "html_inline", "html_block", "em_open", "code_block"} & {each.type for each in tokens}
    assert [each.attrs["href"] for each in tokens if each.type == "link_open" and "invalid" in each.attrs["href"]] == []
    assert sum(each.type == "heading_open" and each.tag == "h1" for each in tokens) == 1
    prose = "".join(each.content for each in tokens if each.type == "text")
    assert not re.search(r"http://|www\.|@everyone", prose), "a renderer would link these"
    assert squeezed(TRAPS[1]) in squeezed(prose)
    assert not re.search("[\x00\x1b\u202e]", markdown)


def test_hostile_text_stays_text_in_a_spreadsheet(rendering_of):
    text = rendering_of(reporting.hostile).render("csv").decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for row in rows for cell in row.values())
    assert f"'{FORMULA}{TRAPS[1]}" in {row["evidence"] for row in rows}
    assert not re.search("[\x00\x1b\u202e]", text)


@pytest.mark.parametrize("url", ["javascript:alert(1)", "data:text/html,x", "", None])
def test_a_trackers_odd_address_is_no_link(fleet, url):
    issue = fleet.sweep({"bot": [source(in_code())]}).proposals[0]
    assert link_to(issue.model_copy(update={"url": url})) is None
    assert link_to(issue.model_copy(update={"url": "https://example.com/a/issues/12"})).label == "Issue #12"


def test_other_scripts_are_drawn_and_a_missing_glyph_is_announced(fleet):
    fleet.sweep({"bot": [live(in_test(reply=f"[secret K] Привет Ελλάδα {NO_FONT_HAS}"))]})
    pdf = fleet.rendering.render("pdf")
    first = pages_of(pdf)[0]
    assert "Привет Ελλάδα" in first
    assert "lack 1 character of this report, such as U+10FFFD" in first
    assert b"pdfuaid" in reader(pdf).root_object["/Metadata"].get_data()
    assert NO_FONT_HAS in fleet.rendering.render("markdown").decode()


def test_every_missing_glyph_is_found():
    unassigned = {chr(code) for code in range(0x10FE00, 0x10FF00)}
    assert missing_glyphs({*unassigned, *'é→"\\ж'}) == unassigned


@given(st.text(st.sampled_from("Wé/_. -\n日"), max_size=120))
def test_breaking_long_words_changes_no_letter(text):
    broken = breakable(text)
    assert broken.replace(BREAK, "") == text
    assert max(map(len, re.split(f"[ \n{BREAK}-]", broken))) <= 16
