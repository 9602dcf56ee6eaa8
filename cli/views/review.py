"""`review`."""

from typing import TYPE_CHECKING

from ...domain.wording import count_of
from .parts import say, text

if TYPE_CHECKING:
    from ...application.dispatch.reviewing import Revived, Withdrawn


def revived(result: Revived) -> None:
    if not result.replacements:
        say("No parked job matches.")
        return
    for old, new in result.replacements.items():
        say(f"Job {old} goes on as job {new}.")
    if result.released:
        say(f"Released {count_of(len(result.released), 'job')} that waited behind.")
    say(text("`ralph run` takes it from here.", "dim"))


def withdrawn(result: Withdrawn) -> None:
    say(f"Withdrew job {result.job_id}.")
    if result.parked:
        say("Parked, because they depend on it: ", _ids(result.parked))
    if result.resting_on_it:
        say(text("Still committed, but resting on it: ", "yellow"), _ids(result.resting_on_it))


def _ids(ids: list[int]) -> str:
    return ", ".join(map(str, ids))
