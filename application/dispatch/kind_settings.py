"""The `[kinds.NAME]` tables of `ralph.toml`."""

from ..sections import Section


class KindSettings(Section):
    gated: bool | None = None
