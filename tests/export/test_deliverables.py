import csv
import json
from html.parser import HTMLParser
from pathlib import Path

import pytest

from ralph.application import run, seed, verify
from support.campaigns import Scripted, section
from support.commands import ralph
from support.exports import HOSTILE, Sent, campaign, vendor_notes


def rows(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return [*csv.DictReader(file)]


class Page(HTMLParser):
    def __init__(self, name):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(name).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src", "onerror")]

    def handle_data(self, data):
        self.text += data


def test_the_csv_has_a_row_for_every_ref_and_marks_what_was_not_reviewed(ledger):
    campaign(ledger)
    Sent(ledger, "notes.csv")
    table = rows("notes.csv")
    assert [(row["ref"], row["status"], row["reviewed"]) for row in table] == [
        ("acme", "committed", "not reviewed"),
        ("Søren", "committed", "not reviewed"),
        ("reworked", "committed", "reviewed"),
        ("doubtful", "needs_human", ""),
        ("dossier", "committed", "reviewed"),
    ]
    assert table[0]["result"] == "Section: WHO\nClaims:\n• It was founded in 1999."
    assert table[0]["sources"] == "https://example.invalid/acme"
    assert table[3]["reason"].startswith("low_confidence: confidence 0.2")


def test_the_input_columns_come_first_and_keep_their_names(ledger):
    vendor_notes(ledger)
    Sent(ledger, "notes.csv")
    first = rows("notes.csv")[0]
    assert [*first][:5] == ["Vendor", "Status", "Margin", "Comment", "ralph_status"]
    assert [*first.values()][:5] == ["Müller & Söhne", "active", "-4.5", "'=1+1", "committed"]


def test_a_draft_that_the_critic_refused_is_in_no_file_and_the_reason_is(ledger):
    vendor_notes(ledger)
    for path in Sent(ledger, "notes.csv", "notes.html").done.files:
        assert "A refused draft" not in path.read_text()
    assert "The revenue is not in the source." in rows("notes.csv")[-1]["reason"]
    assert "The revenue is not in the source." in Page("notes.html").text


@pytest.mark.parametrize("start", ["=", "+", "-", "@", " =", "\t=", "\n=", "\x00=", "\uff1d"])
def test_no_cell_starts_as_a_formula(ledger, start):
    vendor_notes(ledger, markdown=f"{start}SUM(1,1)")
    Sent(ledger, "notes.csv")
    assert rows("notes.csv")[0]["result"][0] in "'\ufffd"


def test_a_cell_that_is_too_long_for_excel_says_that_it_was_cut(ledger):
    vendor_notes(ledger, markdown="😀" * 20_000)
    Sent(ledger, "notes.csv")
    cell = rows("notes.csv")[0]["result"]
    assert len(cell.encode("utf-16-le")) <= 2 * 32_767
    assert cell.endswith("The whole is in notes.jsonl]")


def test_a_models_markdown_cannot_inject_html_or_load_anything(ledger):
    vendor_notes(ledger, markdown=HOSTILE)
    Sent(ledger, "notes.html")
    page = Page("notes.html")
    assert not page.tags & {"script", "img", "iframe", "link", "form", "svg"}
    assert all(link.startswith("#job-") for link in page.links)
    assert "<script>" in page.text
    assert "strong" in page.tags
    assert "“was founded in 1999 and employs 40 people”" in page.text


def test_a_result_of_any_shape_is_shown_in_words(ledger):
    flags = {"type": "object", "properties": {"keys": {"type": "boolean"}}}
    shapes = {"items": {"type": "array", "items": flags}, "markdown": {"type": "integer"}}
    shapes["terms"] = {"type": "object", "properties": {"notice_days": {"type": "integer"}}}
    Path("shape.md").write_text("Answer.")
    Path("shape.json").write_text(json.dumps({"type": "object", "properties": shapes}))
    ledger.config_file = Path("ralph.toml").absolute()
    ledger.config_file.write_text(
        '[kinds.shape]\nprompt = "shape.md"\nschema = "shape.json"\ngated = false\n'
    )
    result = {"items": [{"keys": True}], "markdown": 7, "terms": {"notice_days": 30}}
    seed(ledger, [section("odd") | {"kind": "shape"}])
    run(ledger, Scripted(lambda seen: json.dumps({"RESULT": result, "CONFIDENCE": 1})))
    assert Sent(ledger, "notes.csv", "notes.html").verify().verified
    for text in (rows("notes.csv")[0]["result"], Page("notes.html").text):
        assert all(word in text for word in ("Keys", "yes", "Notice days", "30", "7"))


@pytest.mark.parametrize("name", ["notes.csv", "notes.html"])
def test_an_edited_or_missing_deliverable_fails_verification(ledger, name):
    campaign(ledger)
    sent = Sent(ledger, name)
    assert verify(name, keys=[sent.key]).verified
    Path(name).write_bytes(Path(name).read_bytes().replace(b"1999", b"1899"))
    assert f"{name} is not the file that was signed" in sent.problems()
    Path(name).unlink()
    assert f"{name} is part of this export, and is missing" in sent.problems()


def test_an_earlier_deliverable_is_written_again_unless_it_was_edited(ledger):
    campaign(ledger)
    key = Sent(ledger, "notes.csv", "notes.html").key
    seed(ledger, [section("later")])
    ralph("export", "--out", "notes.csv")
    assert "later" in Path("notes.html").read_text()
    assert verify("notes.html", keys=[key]).verified
    Path("notes.csv").write_text("mine")
    assert "notes.csv was edited" in ralph("export", "--out", "notes.html").err
    assert Path("notes.csv").read_text() == "mine"
    assert "not part of this export" in verify("notes.csv", keys=[key]).problems[0]
