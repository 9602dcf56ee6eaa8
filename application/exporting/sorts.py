"""Every sort of line, in the order that they come in an export."""

from . import jobs, loops

SORTS = {sort.name: sort for sort in (jobs.SORT, loops.SORT)}
