"""How many results, of how many jobs."""

from collections.abc import Mapping

from ...domain.dispatch.terms import Status
from ...domain.wording import count_of


def in_words(records: Mapping[str, int], status_counts: Mapping[str, Mapping[str, int]]) -> str:
    """As in "3 results of 4 jobs". Both are by sort. A superseded job lives on in another."""
    totals = {
        name: sum(count for status, count in counts.items() if status != Status.SUPERSEDED)
        for name, counts in status_counts.items()
    }
    things = [count_of(total, name) for name, total in totals.items() if total] or ["0 jobs"]
    return f"{count_of(sum(records.values()), 'result')} of {' and '.join(things)}"
