"""What every command shares: `--db`, `--json`, the open ledger, and the choice of output."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from .output import tell, write_json

if TYPE_CHECKING:
    from ..application.ledger.handle import Ledger

Callback = Callable[..., Any]

db_option = click.option(
    "--db", metavar="PATH", help="The ledger: a file, or a postgresql:// URL. [env: RALPH_DB]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, as in a pipe.")
_key_option = click.option(
    "--key",
    "keys",
    multiple=True,
    metavar="VKEY",
    help="Trust only this public key, or the one in this file. Repeatable.",
)
_trust_option = click.option(
    "--trust", metavar="FILE", help="Trust only the keys, witnesses and authorities in this file."
)
checkpoint_option = click.option(
    "--checkpoint",
    "checkpoints",
    multiple=True,
    metavar="FILE_OR_DIR",
    help="A checkpoint, an anchor folder or an export's envelope to hold it to. Repeatable.",
)
_operator_option = click.option(
    "--operator", metavar="NAME", help="Who is acting. [env: RALPH_OPERATOR; default: your login]"
)
_LEDGER_OPTIONS = ("keys", "trust", "checkpoints", "operator")


class Session:
    def __init__(self, db: str | None, as_json: bool, ledger_options: dict[str, Any]) -> None:
        self.wants_json = as_json or not sys.stdout.isatty()
        self._db = db
        self._ledger_options = ledger_options

    @functools.cached_property
    def ledger(self) -> Ledger:
        from ..application.ledger.handle import Ledger

        if self._db == "":
            raise click.UsageError("--db is empty")
        ledger = Ledger(self._db, on_warning=_warn, **self._ledger_options)
        return click.get_current_context().with_resource(ledger)

    def show(self, document: object, view: str, *more: object) -> None:
        """JSON for a pipe. For a terminal, `view` names a function in `views`, as "module.name".

        It is named and not passed, so that a pipe never pays for importing rich.
        """
        if self.wants_json:
            write_json(document)
        else:
            module, _, name = view.rpartition(".")
            getattr(import_module(f".views.{module}", __package__), name)(document, *more)

    @contextmanager
    def announcing_creation(self) -> Iterator[None]:
        from ..application.ledger.inspection import public_key

        existed = self.ledger.store.exists()
        yield
        if not existed and self.ledger.store.exists():
            key_file = public_key(self.ledger).private_key_file
            tell(f"Created the ledger {self.ledger.store}")
            tell(f"Its private key is {key_file or 'the one in RALPH_SIGNING_KEY'}")


def with_session(callback: Callback) -> Callback:
    """Give a command `--db` and `--json`, and a `Session` as its first argument.

    What the command returns is its exit code.
    """

    @db_option
    @json_option
    @functools.wraps(callback)
    def command(db: str | None, as_json: bool, **options: Any) -> None:
        context = click.get_current_context()
        root = context.find_root().params
        for_ledger = {name: options.pop(name) for name in _LEDGER_OPTIONS if name in options}
        session = Session(root["db"] if db is None else db, as_json or root["as_json"], for_ledger)
        context.exit(callback(session, **options) or 0)

    return command


def trust_options(callback: Callback) -> Callback:
    """`--key` and `--trust`. Without a session, they arrive as `keys` and `trust`."""
    return _key_option(_trust_option(callback))


def reads(callback: Callback) -> Callback:
    """For a command that only reads the ledger."""
    return trust_options(with_session(callback))


def writes(callback: Callback) -> Callback:
    """For a command that appends to the ledger."""
    return _operator_option(with_session(callback))


def example(*lines: str) -> str:
    """An epilog that click leaves unwrapped."""
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in lines)


def _warn(message: str) -> None:
    tell(f"warning: {message}")
