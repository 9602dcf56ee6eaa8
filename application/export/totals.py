"""How many results, of how many jobs."""

from collections.abc import Mapping

from ...domain.dispatch.terms import Status


def in_words(records: Mapping[str, int], status_counts: Mapping[str, Mapping[str, int]]) -> str:
    """As in "3 results of 4 jobs". Both are by sort. A superseded job lives on in another."""
    totals = {
        name: sum(count for status, count in counts.items() if status != Status.SUPERSEDED)
        for name, counts in status_counts.items()
    }
    things = [_counted(total, name) for name, total in totals.items() if total] or ["0 jobs"]
    return f"{_counted(sum(records.values()), 'result')} of {' and '.join(things)}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
