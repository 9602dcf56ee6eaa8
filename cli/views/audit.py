"""`audit` and `key show`."""

from typing import TYPE_CHECKING

from .parts import console, count_of, facts, say, table, text

if TYPE_CHECKING:
    from ...application.auditing import Audit
    from ...application.ledger.inspection import PublicKey

_VIOLATIONS_SHOWN = 50


def findings(audit: "Audit") -> None:
    total = len(audit.violations) + audit.violations_not_listed
    verdict = text("Clean", "bold green")
    if not audit.clean:
        verdict = text(f"Not clean, {count_of(total, 'violation')}", "bold red")
    events = f"{count_of(audit.events, 'event')} of {audit.origin or 'an unknown origin'}"
    say(verdict, f": {events}; assurance: {audit.assurance}.")
    if audit.violations:
        shown = audit.violations[:_VIOLATIONS_SHOWN]
        rows = ((each.seq, each.job_id, each.rule, each.detail) for each in shown)
        console.print(table((">Event", ">Job", "Rule", "What is wrong"), rows))
    if total > _VIOLATIONS_SHOWN:
        say(text(f"{total - _VIOLATIONS_SHOWN:,} more; --json lists them.", "dim"))


def key(public: "PublicKey") -> None:
    say(public.vkey)
    console.print(facts([("Origin", public.origin), ("Private key", public.private_key_file)]))
