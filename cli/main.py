"""The entry point: grouped help, and every error as a line on stderr and an exit code."""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NoReturn

import click

from ..domain.errors import InputError, RalphError, VerificationError
from . import commands
from .exits import Exit
from .output import flush_or_give_up_on, give_up_on, replace_closed_streams, tell
from .session import db_option, example, json_option

SECTIONS = {
    "Start": ("demo", "init", "doctor"),
    "Dispatch": ("seed", "enqueue", "run", "stop", "resume", "budget", "review"),
    "Loop": ("loop", "cancel"),
    "Inspect": ("status", "jobs", "show", "events", "metrics", "replay", "report"),
    "Prove": ("audit", "checkpoint", "key", "anchor", "export", "verify"),
    "Maintain": ("backup", "restore", "rebuild", "redact", "import", "calibrate"),
}


class Ralph(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            present = [self.commands[name] for name in names if name in self.commands]
            if not present:
                continue
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:<10}", c.get_short_help_str(66)) for c in present])

    def main(self, *args: Any, **options: Any) -> Any:
        replace_closed_streams()
        return super().main(*args, **options)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _errors_as_exit_codes():  # --help and --version print from here.
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _errors_as_exit_codes():
            return super().invoke(ctx)


@contextmanager
def _errors_as_exit_codes() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        _fail(Exit.BAD_INPUT, *error.problems)
    except VerificationError as error:
        _fail(Exit.CHECK_FAILED, error)
    except RalphError as error:
        _fail(Exit.HALTED, error)
    except BrokenPipeError:
        give_up_on(sys.stdout)
        _fail(Exit.PIPE_CLOSED)
    except OSError as error:
        flush_or_give_up_on(sys.stdout)
        _fail(Exit.HALTED, f"{error.filename or 'the system'}: {error.strerror or error}")
    except (KeyboardInterrupt, click.Abort):
        _fail(Exit.INTERRUPTED, "interrupted")


def _fail(code: Exit, *problems: object) -> NoReturn:
    for problem in problems:
        tell(f"error: {problem}")
    raise click.exceptions.Exit(code)


@click.group(
    "ralph",
    cls=Ralph,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=example("ralph demo", "ralph seed jobs.json && ralph run --provider anthropic"),
)
@db_option
@json_option
@click.version_option(package_name="ralph-ledger", message="ralph %(version)s")
def main(db: str | None, as_json: bool) -> None:
    """Run AI work under hard limits, accept it only after a check, and prove what happened."""


for _module in pkgutil.iter_modules(commands.__path__):
    for _command in import_module(f"{commands.__name__}.{_module.name}").COMMANDS:
        main.add_command(_command)
