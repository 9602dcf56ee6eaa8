"""Every sort of line, in the order that they come in an export."""

from . import jobs

SORTS = {sort.name: sort for sort in (jobs.SORT,)}
