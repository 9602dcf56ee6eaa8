"""What the timeline and a job's story share: numbered lines that wrap, and the verdict on them."""

from typing import TYPE_CHECKING

from rich.text import Text

from ...domain.wording import count_of
from ...projections.replay.sentence import Tone
from ...projections.replay.timeline import Entry
from .parts import console, say, text

if TYPE_CHECKING:
    from ...application.forensics.examination import Verification

TONE_STYLES = {
    Tone.ROUTINE: "dim",
    Tone.PLAIN: "",
    Tone.MILESTONE: "bold",
    Tone.GOOD: "green",
    Tone.SETBACK: "yellow",
    Tone.BAD: "red",
}
_NARROWEST_TEXT = 20


def hanging(lead: Text, body: Text, bar: str = "", *, one_line: bool = False) -> None:
    """`body` wrapped beside `lead`. Every line is indented, so none can pass for one of ours."""
    width = max(console.width - lead.cell_len - len(bar), _NARROWEST_TEXT)
    if one_line:
        body.truncate(width, overflow="ellipsis")
    lines = body.wrap(console, width, overflow="fold")
    for number, line in enumerate(lines):
        line.rstrip()
        say(" " * lead.cell_len if number else lead, text(bar, "dim"), line)


def stamp(entry: Entry, digits: int) -> Text:
    return text(f"{entry.seq:>{digits}}  {entry.at[11:19]}  ", "dim")


def sentence(entry: Entry) -> Text:
    said = text(entry.text, TONE_STYLES[entry.tone])
    return said if entry.signed else said.append(" (unconfirmed)", "magenta")


def verdict(verification: Verification) -> None:
    console.print()
    origin = verification.origin or "an unknown origin"
    if not verification.verified:
        bad = verification.first_bad_event
        first = f" The first bad event is {bad}." if bad is not None else ""
        caution = "Anything marked unconfirmed is covered by no signature that you trust."
        said = Text.assemble(("Does not verify.", "bold red"), f"{first} {caution}")
    elif verification.scope == "whole_log":
        checked = f"all {count_of(verification.events, 'event')} of {origin}"
        said = Text.assemble(("Verified: ", "green"), text(f"{checked}, up to the signed head."))
    else:
        is_quick = verification.scope == "inclusion_proofs"
        hidden = "--quick does not prove that none is hidden." if is_quick else "None is hidden."
        proven = (
            f"each event above is in the signed tree of {origin}, and each request matches its "
            f"commitment. {hidden}"
        )
        said = Text.assemble(("Verified: ", "green"), text(proven))
    hanging(Text(), said)
