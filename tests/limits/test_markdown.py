from pathlib import Path

import pytest

from ralph.adapters.loop.briefs import read_brief
from ralph.application import InputError, export
from ralph.domain import markdown
from support.exports import vendor_notes

# Each quote looks ahead to the end of the text.
QUADRATIC = "> # a\nb\n" * 100


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    monkeypatch.setattr(markdown, "MAX_STEPS", 5_000)


def test_a_brief_that_takes_too_many_steps_is_refused():
    Path("plan.md").write_text(QUADRATIC)
    with pytest.raises(InputError, match=r"plan\.md: it has too many paragraphs"):
        read_brief(Path.cwd(), plan=Path("plan.md"))


@pytest.mark.parametrize("text", [QUADRATIC, "a" * 200_000], ids=["intricate", "long"])
def test_a_note_that_is_too_much_to_lay_out_is_shown_as_text(ledger, text):
    vendor_notes(ledger, f"<b>*whole*\n{text}")
    export(ledger, "notes.html")
    assert "<pre>&lt;b&gt;*whole*" in Path("notes.html").read_text()
