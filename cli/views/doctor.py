"""`doctor` and `allow`."""

from typing import TYPE_CHECKING

from rich.table import Table

from ...domain.wording import count_of
from .parts import console, say, text

if TYPE_CHECKING:
    from ...application.dispatch.destinations import Allowed
    from ...application.findings import Diagnosis

_STYLES = {"ok": "green", "info": "dim", "warning": "yellow", "failure": "bold red"}


def diagnosis(result: Diagnosis) -> None:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(no_wrap=True, style="bold")
    grid.add_column(overflow="fold")
    for found in result.findings:
        grid.add_row(text(found.level, _STYLES[found.level]), text(found.check), text(found.detail))
        if found.next_step:
            grid.add_row("", "", text(f"Next: {found.next_step}", "cyan"))
    console.print(grid)
    levels = [found.level.value for found in result.findings]
    console.print()
    say(", ".join(count_of(levels.count(level), level) for level in ("failure", "warning")), ".")


def allowed(done: Allowed) -> None:
    key = f"the key in {done.api_key_env}" if done.api_key_env else "no key"
    say(text("Allowed", "bold green"), f": {done.base_url}, with {key}.")
    say(f"To take it back, delete its line in {done.file}")
