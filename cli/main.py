"""The entry point: grouped help, and every error as a line on stderr and an exit code."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from keyword import iskeyword
from typing import Any, NoReturn

import click

from ..domain.errors import InputError, OptionError, RalphError, VerificationError
from .completion import offer_paths
from .exits import Exit
from .output import flush_or_give_up_on, give_up_on, replace_closed_streams, tell
from .session import db_option, example, json_option

# Each command and its module in `commands`, which is imported only when the command is wanted.
SECTIONS = {
    "Start": {
        **dict.fromkeys(("demo", "init"), "start"),
        "doctor": "doctor",
        **dict.fromkeys(("allow", "completion"), "setup"),
    },
    "Dispatch": {
        **dict.fromkeys(("seed", "enqueue"), "seed"),
        **dict.fromkeys(("run", "stop", "resume", "budget"), "run"),
        "review": "review",
    },
    "Loop": {"loop": "loop", "cancel": "loop"},
    "Inspect": {
        **dict.fromkeys(("status", "jobs", "show", "events", "metrics"), "inspect"),
        **dict.fromkeys(("replay", "report"), "forensics"),
    },
    "Prove": {
        **dict.fromkeys(("audit", "checkpoint", "key", "anchor"), "prove"),
        **dict.fromkeys(("export", "verify"), "export"),
    },
    "Maintain": {
        **dict.fromkeys(("backup", "restore", "redact"), "custody"),
        "rebuild": "forensics",
        "import": "importing",
        "calibrate": "calibrate",
    },
}
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


def _command(name: str) -> click.Command:
    module = import_module(f".commands.{_MODULES[name]}", __package__)
    command: click.Command = getattr(module, f"{name}_" if iskeyword(name) else name)
    return command


class Ralph(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:  # So that click can suggest the nearest.
            self.commands = {name: _command(name) for name in _MODULES}
            return None
        command = _command(cmd_name)
        if ctx.resilient_parsing:
            offer_paths(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{n:<10}", _command(n).get_short_help_str(200)) for n in names]
                )

    def main(self, *args: Any, **options: Any) -> Any:
        replace_closed_streams()
        return super().main(*args, **options)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # The shell is completing a word.
            offer_paths(self)
        with _errors_as_exit_codes():  # --help and --version print from here.
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _errors_as_exit_codes():
            try:
                return super().invoke(ctx)
            except OptionError as error:
                raise _naming_flags(error, _command(ctx.invoked_subcommand or "")) from None


def _naming_flags(error: OptionError, command: click.Command) -> InputError:
    flags = {each.name: each.opts[0] for each in command.params if isinstance(each, click.Option)}
    return InputError(
        *(re.sub(r"^\w+", lambda name: flags.get(name[0], name[0]), p) for p in error.problems)
    )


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
    except KeyboardInterrupt, click.Abort:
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
