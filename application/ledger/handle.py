"""An open ledger: where it is, whom to trust about it, and the ways to read and write it."""

import getpass
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ...adapters import trust_file, workspace
from ...adapters.keyring import Keyring, default_home
from ...adapters.store import open_store
from ...domain.errors import InputError
from ...domain.ledger.succession import Succession
from ...domain.ledger.trust import Assurance, Trust
from . import claims
from .reading import Reading

if TYPE_CHECKING:
    from ..config import Config
    from .transaction import Transaction
    from .writer import Writer

PathName = str | os.PathLike[str]


class Ledger:
    """Opening one touches nothing. It may be shared between threads.

    `path`, `home` and `config` are found as the command line finds them. With `keys` or a `trust`
    file, only those are trusted, and nothing is read from the home folder. `checkpoints` are files
    or folders of checkpoints that the ledger must extend.
    """

    def __init__(
        self,
        path: PathName | None = None,
        *,
        keys: Sequence[str] = (),
        trust: PathName | None = None,
        checkpoints: Sequence[PathName] = (),
        home: PathName | None = None,
        config: PathName | None = None,
        operator: str | None = None,
        on_warning: Callable[[str], None] = warnings.warn,
    ) -> None:
        self.config_file = Path(config).absolute() if config else workspace.find_config()
        self.store = open_store(os.fspath(path or workspace.find_ledger(self.config_file)))
        self.store.if_missing = self._advice_if_lost
        self.keyring = Keyring(Path(home) if home else default_home())
        self.given = trust_file.given(keys, trust, checkpoints)
        self.config_is_named = bool(config or os.environ.get("RALPH_CONFIG"))
        self._operator = operator
        self._on_warning = on_warning
        self._idle_writers: list[Writer] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._idle_writers:
            self._idle_writers.pop().close()
        self.store.close()

    @property
    def path(self) -> Path | None:
        """Its file. A ledger on a server has none."""
        return self.store.path

    @cached_property
    def config(self) -> Config:
        from ..config import load_config

        return load_config(self.config_file)

    @cached_property
    def actor(self) -> str:
        """Who is acting, as they declare it."""
        name = self._operator or os.environ.get("RALPH_OPERATOR") or _login_name()
        if len(name) > 200 or not name.isprintable():
            raise InputError("an operator's name is at most 200 printable characters")
        return f"operator:{name}"

    def trust(self) -> Trust:
        """Ask before taking a snapshot: beside a live run, a later checkpoint would be ahead."""
        with self.store.snapshot() as snapshot:
            keys = claims.succession(snapshot)
        return self.trust_in(keys)

    def trust_in(self, keys: Succession) -> Trust:
        """What is known from outside about a ledger that claims these keys."""
        if not keys:
            return self.given.trust
        given = self.given.about(keys.origins[0])
        if self.given.excludes_home:
            return given
        return self.keyring.trust(keys.origins, str(self.store)) | given

    def warn(self, message: str) -> None:
        self._on_warning(message)

    @contextmanager
    def reading(self) -> Iterator[Reading]:
        """A snapshot for the quick reads. Its head is checked, but its history is not replayed."""
        trust = self.trust()
        with self.store.snapshot() as snapshot:
            reading = Reading(snapshot, trust)
            if reading.assurance is Assurance.NONE:
                self._on_warning("no key is known for this ledger, so it is unverified; see --key")
            yield reading

    @contextmanager
    def writer(self) -> Iterator[Writer]:
        """A writer for the caller alone. It is kept afterwards, since it has verified the log."""
        from .writer import Writer

        try:
            writer = self._idle_writers.pop()
        except IndexError:
            writer = Writer(self)
        try:
            yield writer
        finally:
            self._idle_writers.append(writer)

    @contextmanager
    def transaction(
        self, *, create: bool = False, origin: str | None = None
    ) -> Iterator[Transaction]:
        """One durable, signed write by the operator. If the block raises, nothing is changed."""
        from .creation import first_transaction

        with ExitStack() as stack:
            if create and not self.store.exists():
                if first := stack.enter_context(first_transaction(self, origin)):
                    yield first
                    return
                stack.close()  # Another process made it first.
            writer = stack.enter_context(self.writer())
            with writer.transaction(self.actor) as transaction:
                yield transaction
            writer.publish()

    def _advice_if_lost(self) -> str | None:
        if self.given.excludes_home or not (origin := self.keyring.lost_from(str(self.store))):
            return None
        return (
            f"the ledger {origin} was here: if it was moved, name it with --db, and if it is lost, "
            "go on from a backup with `ralph restore`"
        )


def _login_name() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:
        return f"uid-{os.getuid()}"
