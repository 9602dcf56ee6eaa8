"""Idempotency keys, and the lineage that each one names."""

DEFAULT_PREFIX = "manifest:"
"""A job that is given no key has this before its ref."""


class RootsByKey:
    """A default key is held as its job's own ref: a copy would add a tenth to a fold's memory."""

    def __init__(self) -> None:
        self._default: dict[str, int] = {}
        self._other: dict[str, int] = {}

    def get(self, key: str | None) -> int | None:
        if key is None:
            return None
        name = key.removeprefix(DEFAULT_PREFIX)
        return (self._other if name == key else self._default).get(name)

    def add(self, key: str, ref: str | None, root: int) -> None:
        name = key.removeprefix(DEFAULT_PREFIX)
        (self._other if name == key else self._default)[ref if ref == name else name] = root
