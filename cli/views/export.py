"""`export --out` and `verify`."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.text import Text

from ...domain.jsontext import JsonObject
from ...domain.wording import count_of
from .parts import console, facts, say, status_line, text

if TYPE_CHECKING:
    from ...application.exporting.exporter import Exported
    from ...application.exporting.verifying import Verification
    from ...domain.export.custody import Anchoring

_PROBLEMS_SHOWN = 20
_ASSURANCES = {
    "none": "anyone could have made it",
    "signed": "it rests on whoever holds the key",
    "anchored": "a witness or an authority that you trust saw this history",
}


def written(done: Exported) -> None:
    unreviewed = _caution(done.not_reviewed, "not reviewed")
    say(text("Exported", "bold green"), f" {done.summary}", unreviewed, ".")
    if done.lost_events:
        say(text(f"It discloses {count_of(done.lost_events, 'lost event')}.", "yellow"))
    say("Send these together:" if done.signed_by else text("Not signed:", "yellow"))
    for path in done.files:
        say(f"  {path}")
    if done.signed_by:
        say(text("To check them, with the key passed on by another route:", "dim"))
        say(f"  ralph verify {shlex.quote(done.out.name)} --key {shlex.quote(done.signed_by)}")


def verification(found: Verification) -> None:
    if found.intact:
        verdict = text("Verified", "bold green")
        if not found.verified:
            verdict = text("Not verified, since the signer is unconfirmed", "bold red")
        cautions = (
            _caution(found.not_reviewed, "not reviewed"),
            _caution(found.reduced_fidelity, "at reduced fidelity"),
            _caution(found.resting_on_withdrawn, "resting on a withdrawn result"),
        )
        say(verdict, f": {found.summary}", *cautions, ".")
        console.print(facts(_facts(found)))
    else:
        say(text("Not verified.", "bold red"))
    for problem in found.problems[:_PROBLEMS_SHOWN]:
        say(text("• ", "red"), problem)
    if more := len(found.problems[_PROBLEMS_SHOWN:]) + found.problems_not_listed:
        say(text(f"and {more:,} more", "dim"))


def _facts(found: Verification) -> Iterator[tuple[str, object]]:
    yield "Ledger", f"{found.origin}, as of {count_of(found.events, 'event')}"
    yield "Assurance", f"{found.assurance}: {_ASSURANCES[found.assurance]}"
    for name, counts in found.status_counts.items():
        plain = ", ".join(f"{count:,} {status}" for status, count in counts.items())
        if counts:
            yield f"{name.capitalize()}s", status_line(counts) if name == "job" else plain
    yield "Selected", _narrowing(found.selection or {}) or None
    yield "Quotes", _quotes(found) or None
    yield "Made by", ", ".join(found.models) or None
    yield from (("Anchor", _anchor(each)) for each in found.anchors)
    yield "Anchored", count_of(found.anchored_results, "result") if found.anchors else None
    for path in found.not_compared:
        yield "Not compared", text(f"{path}: only an audit of the ledger can", "yellow")
    yield "Lost events", text(f"{found.lost_events:,}", "yellow") if found.lost_events else None
    yield (
        "Redacted",
        f"{count_of(found.redactions, 'piece')} of content" if found.redactions else None,
    )
    yield "Files", ", ".join(path.name for path in found.files)


def _quotes(found: Verification) -> str:
    checked, left = found.quotes_checked, found.quotes_not_checked
    remedy = "audit the ledger"
    if not (found.selection or {}).get("with_evidence"):
        remedy += ", or ask for --with-evidence"
    parts = (
        checked and f"{checked:,} found in their sources",
        left and f"{left:,} not checked, for want of the sources; {remedy}",
    )
    return "; ".join(part for part in parts if part)


def _narrowing(asked: JsonObject) -> str:
    jobs = asked.get("jobs") and f"only job {', '.join(map(str, asked['jobs']))}"
    since = asked.get("since") and f"only what committed since {asked['since']}"
    return "; ".join(filter(None, (jobs, since)))


def _anchor(anchoring: Anchoring) -> str:
    when = anchoring.confirmed_at
    word = f"confirmed, {when:%Y-%m-%d %H:%M} UTC" if when else "not confirmed here"
    return f"{anchoring.kind} {anchoring.anchor}, {count_of(anchoring.events, 'event')}: {word}"


def _caution(count: int, words: str) -> Text:
    return text(f", {count:,} {words}" if count else "", "yellow")
