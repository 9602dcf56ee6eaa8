"""A whole campaign with no key and no network, in a folder of its own."""

from dataclasses import dataclass
from importlib.resources import as_file, files
from itertools import count
from pathlib import Path

from ..adapters import demo as provider
from ..adapters.files import write_atomically
from ..domain.dispatch.terms import Tier
from ..domain.errors import InputError
from ..domain.jsontext import JsonObject
from .auditing import Audit, audit
from .config import Config
from .dispatch.inspection import JobSummary, jobs
from .dispatch.recording import CallReport
from .dispatch.running import RunSummary, run
from .dispatch.seeding import seed
from .exporting.exporter import Exported, export, results
from .exporting.verifying import Verification, verify
from .ledger.handle import Ledger
from .ledger.inspection import public_key

MODELS = {
    Tier.T1: provider.WORKER_MODEL,
    Tier.T2: provider.WORKER_MODEL,
    Tier.T3: provider.CRITIC_MODEL,
}
_UNLIMITED = 10**15
_FORMS = ("jsonl", "csv", "html")


@dataclass(frozen=True)
class Demo:
    ledger: Path
    key_file: Path
    models: list[str]
    calls: list[CallReport]
    run: RunSummary
    jobs: list[JobSummary]
    audit: Audit
    export: Exported
    verification: Verification
    sample: JsonObject | None
    """The result that went through the most, without its proof."""


def run_demo(manifest: Path | None = None, folder: Path | None = None) -> Demo:
    folder = unused_folder(folder)
    key_file = folder / "ledger.vkey"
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
        findings = audit(ledger)
        exported = export(ledger, *(folder / f"results.{form}" for form in _FORMS))
        write_atomically(key_file, f"{public_key(ledger).vkey}\n".encode())
        return Demo(
            ledger=folder / "ledger.db",
            key_file=key_file,
            models=list(dict.fromkeys(MODELS.values())),
            calls=calls,
            run=summary,
            jobs=jobs(ledger),
            audit=findings,
            export=exported,
            verification=verify(exported.out, keys=[str(key_file)]),
            sample=_sample(ledger),
        )


def _sample(ledger: Ledger) -> JsonObject | None:
    found = max(
        results(ledger), key=lambda each: (each["rework_count"], each["reviewed"]), default=None
    )
    return found and {name: value for name, value in found.items() if name != "proof"}


def unused_folder(asked: Path | None) -> Path:
    if asked is None:
        names = (Path("ralph-demo" if n == 1 else f"ralph-demo-{n}") for n in count(1))
        return next(name for name in names if not name.exists())
    if asked.exists() and (not asked.is_dir() or any(asked.iterdir())):
        raise InputError(f"{asked} is in use; the demo needs a new or empty folder")
    return asked
