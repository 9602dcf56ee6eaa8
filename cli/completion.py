"""Shell completion of paths. Click itself completes commands, options and choices."""

from pathlib import Path

import click

_FILE_METAVARS = ("FILE", "PATH", "VKEY")


def offer_paths(command: click.Command) -> None:
    """Whatever the help shows as a path completes as one.

    This is done only while completing, since `click.Path` would also check paths, and the use
    cases do that with better words.
    """
    for parameter in command.params:
        shown = parameter.metavar or (parameter.name or "").upper()
        if shown == "DIR":
            parameter.type = click.Path(file_okay=False)
        elif shown.startswith(_FILE_METAVARS) or getattr(parameter.type, "func", None) is Path:
            parameter.type = click.Path()
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            offer_paths(subcommand)
