"""A whole campaign with no key and no network, in a folder of its own."""

from dataclasses import dataclass
from importlib.resources import as_file, files
from itertools import count
from pathlib import Path

from ..adapters import demo as provider
from ..adapters.files import write_atomically
from ..domain.dispatch.terms import Tier
from ..domain.errors import InputError
from ..domain.jsontext import JsonObject, canonical
from .auditing import Audit, audit
from .config import Config
from .dispatch.inspection import JobSummary, jobs
from .dispatch.recording import CallReport
from .dispatch.running import RunSummary, run
from .dispatch.seeding import seed
from .exporting import results
from .ledger.handle import Ledger
from .ledger.inspection import public_key

MODELS = {
    Tier.T1: provider.WORKER_MODEL,
    Tier.T2: provider.WORKER_MODEL,
    Tier.T3: provider.CRITIC_MODEL,
}
_UNLIMITED = 10**15


@dataclass(frozen=True)
class Demo:
    ledger: Path
    key_file: Path
    export: Path
    models: list[str]
    calls: list[CallReport]
    run: RunSummary
    jobs: list[JobSummary]
    audit: Audit
    results: list[JsonObject]


def run_demo(manifest: Path | None = None, folder: Path | None = None) -> Demo:
    folder = unused_folder(folder)
    key_file, export = folder / "ledger.vkey", folder / "results.jsonl"
    calls: list[CallReport] = []
    with Ledger(folder / "ledger.db", home=folder / "keys") as ledger:
        ledger.config = Config()  # The user's own settings are for real campaigns.
        with as_file(files(provider) / "campaign.json") as bundled:
            seed(ledger, manifest or bundled)
        summary = run(
            ledger,
            provider.DemoClient(),
            model=MODELS,
            concurrency=1,
            max_calls=_UNLIMITED,
            max_input_chars=_UNLIMITED,
            on_progress=lambda progress: calls.extend(progress.calls),
        )
        records = list(results(ledger))
        write_atomically(export, b"".join(canonical(record) + b"\n" for record in records))
        write_atomically(key_file, f"{public_key(ledger).vkey}\n".encode())
        return Demo(
            ledger=folder / "ledger.db",
            key_file=key_file,
            export=export,
            models=list(dict.fromkeys(MODELS.values())),
            calls=calls,
            run=summary,
            jobs=jobs(ledger),
            audit=audit(ledger),
            results=records,
        )


def unused_folder(asked: Path | None) -> Path:
    if asked is None:
        names = (Path("ralph-demo" if n == 1 else f"ralph-demo-{n}") for n in count(1))
        return next(name for name in names if not name.exists())
    if asked.exists() and (not asked.is_dir() or any(asked.iterdir())):
        raise InputError(f"{asked} is in use; the demo needs a new or empty folder")
    return asked
