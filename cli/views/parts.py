"""The pieces that views are made of. All text passes through `text`, so none is ever markup."""

from collections.abc import Iterable, Mapping
from decimal import Decimal

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from ...domain.wording import harmless

STATUS_STYLES = {
    "committed": "green",
    "awaiting_review": "cyan",
    "running": "cyan",
    "pending": "",
    "needs_human": "yellow",
    "superseded": "dim",
    "withdrawn": "dim",
}


def new_console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


console = new_console()


def text(value: object, style: str = "") -> Text:
    return value if isinstance(value, Text) else Text(harmless(value), style)


def say(*parts: object) -> None:
    """One line, left for the terminal to wrap so that a path or a command can be copied whole."""
    console.print(Text.assemble(*map(text, parts)), soft_wrap=True)


def heading(title: str) -> None:
    console.print()
    say(text(title, "bold"))


def status_text(status: str) -> Text:
    return text(status, STATUS_STYLES.get(status, ""))


def status_line(counts: Mapping[str, int]) -> Text:
    parts = [text(f"{counts[s]:,} {s}", style) for s, style in STATUS_STYLES.items() if s in counts]
    return Text(", ").join(parts) if parts else Text("none")


def facts(pairs: Iterable[tuple[str, object]]) -> Table:
    """Labels beside their values. A value of None is left out."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, value in pairs:
        if value is not None:
            grid.add_row(text(label), _cell(value))
    return grid


def table(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> Table:
    """A header that starts with ">" is that of a column of numbers."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        justify = "right" if header.startswith(">") else "left"
        grid.add_column(header.removeprefix(">"), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        grid.add_row(*(_cell("" if value is None else value) for value in row))
    return grid


def dollars(exact: str) -> str:
    amount = Decimal(exact)
    return f"${amount:,.4f}" if amount < 1 and amount != round(amount, 2) else f"${amount:,.2f}"


def _cell(value: object) -> RenderableType:
    return value if isinstance(value, Table) else text(value)
