"""`audit` and `key show`."""

from typing import TYPE_CHECKING

from ...domain.wording import count_of
from .parts import console, facts, say, table, text

if TYPE_CHECKING:
    from ...application.auditing import Audit
    from ...application.ledger.inspection import PublicKey

_VIOLATIONS_SHOWN = 50
_SOURCES_SHOWN = 20


def findings(audit: Audit) -> None:
    total = len(audit.violations) + audit.violations_not_listed
    verdict = text("Clean", "bold green")
    if not audit.clean:
        verdict = text(f"Not clean, {count_of(total, 'violation')}", "bold red")
    events = f"{count_of(audit.events, 'event')} of {audit.origin or 'an unknown origin'}"
    say(verdict, f": {events}; assurance: {audit.assurance}.")
    _disclosures(audit)
    if audit.violations:
        shown = audit.violations[:_VIOLATIONS_SHOWN]
        rows = ((each.seq, each.job_id, each.rule, each.detail) for each in shown)
        console.print(table((">Event", ">Job", "Rule", "What is wrong"), rows))
    if total > _VIOLATIONS_SHOWN:
        say(text(f"{total - _VIOLATIONS_SHOWN:,} more; --json lists them.", "dim"))


def _disclosures(audit: Audit) -> None:
    for anchor in audit.anchors:
        when = f", at {anchor.at}" if anchor.at else ""
        say(f"Anchored to {count_of(anchor.size, 'event')} by {anchor.anchor}{when}.")
    if audit.events_past_anchor:
        say(
            f"Past the last anchor, and only signed: {count_of(audit.events_past_anchor, 'event')}."
        )
    if audit.lost_events:
        lost = f"Lost before a restore: at least {count_of(audit.lost_events, 'event')}."
        say(text(lost, "yellow"))
    for each in audit.not_compared[:_SOURCES_SHOWN]:
        say(text(f"{each.source}: {each.finding}.", "yellow"))
    if len(audit.not_compared) > _SOURCES_SHOWN:
        say(text(f"{len(audit.not_compared) - _SOURCES_SHOWN:,} more; --json lists them.", "dim"))
    if audit.redacted:
        erased = f"Redacted: the content of {count_of(audit.redacted, 'event')}"
        unchecked = f"{audit.unchecked_results:,} of the results and verdicts cannot be rechecked"
        say(text(f"{erased}; {unchecked}.", "yellow"))


def key(public: PublicKey) -> None:
    say(public.vkey)
    console.print(facts([("Origin", public.origin), ("Private key", public.private_key_file)]))
