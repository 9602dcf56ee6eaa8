"""`key rotate`, `anchor`, `backup`, `restore` and `redact`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...domain.wording import count_of, some_of
from .parts import say, text

if TYPE_CHECKING:
    from ...application.anchoring.delivery import AnchorReport
    from ...application.custody.backup import Backup
    from ...application.custody.loop_redaction import LoopRedaction
    from ...application.custody.redaction import Redaction
    from ...application.custody.restoring import Restored
    from ...application.custody.rotation import Rotation


def rotation(done: Rotation) -> None:
    say(text("Rotated", "bold green"), ". The old key endorsed the new one, which is:")
    say(done.vkey)
    say(f"Its private key is {done.private_key_file}")
    say(f"If the old key was stolen, end it at {done.old_final_checkpoint}")


def anchoring(report: AnchorReport) -> None:
    for each in report.anchors:
        if each.size is not None:
            word = "Anchored" if each.outcome == "anchored" else "Already anchored"
            events = count_of(each.size, "event")
            say(text(word, "bold green"), f": {events}, with the {each.kind} {each.anchor}")


def backup(done: Backup) -> None:
    say(text("Backed up", "bold green"), f" {count_of(done.events, 'event')} to {done.backup}")
    say("It holds no private key. Keep this public key apart from it, to restore it elsewhere:")
    say(done.vkey)


def restored(done: Restored) -> None:
    say(text("Restored", "bold green"), f" {count_of(done.events, 'event')} to {done.ledger}")
    say(f"The origin was {done.old_origin}, and is now {done.origin}. The new key is:")
    say(done.vkey)
    say(f"Its private key is {done.private_key_file or 'the one in RALPH_SIGNING_KEY'}")
    if not done.endorsed:
        say(text("The old key was not at hand, so give verifiers the new one.", "yellow"))
    if done.lost_events:
        lost = f"Lost: at least {count_of(done.lost_events, 'event')}, and any spend among them."
        say(text(lost, "yellow"), " Set the caps again with `ralph budget` before the next run.")
    elif not done.loss_is_known:
        say(text("No checkpoint was at hand, so nothing shows whether events were lost.", "yellow"))
    if done.note:
        say(text(done.note, "yellow"))


def redaction(done: Redaction) -> None:
    _say_erased(done.erased, f"Withdrawn for good: {_jobs(done.jobs)}.")
    if done.parked:
        say(f"Parked behind it: {_jobs(done.parked)}.")
    if done.may_quote_it:
        say(text(f"May quote the text, and not erased: {_jobs(done.may_quote_it)}.", "yellow"))
    say(done.note)


def loop_redaction(done: LoopRedaction) -> None:
    _say_erased(done.erased, f"Loop {done.loop} is left out of later exports.")
    say(done.note)


def _say_erased(pieces: int, consequence: str) -> None:
    erased = f": the content of {count_of(pieces, 'event')}" if pieces else " already"
    say(text("Erased", "bold green"), f"{erased}. {consequence}")


def _jobs(ids: Sequence[int]) -> str:
    return f"job{'s' * (len(ids) > 1)} {some_of(map(str, ids), len(ids))}"
