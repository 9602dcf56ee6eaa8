"""A small finished campaign, and what befalls its ledger."""

import json
import shutil
from pathlib import Path

from ralph.application import Ledger, public_key, run, seed
from ralph.domain.ledger.note import VerifierKey

from .campaigns import Scripted, assembly, section
from .commands import ralph, write_manifest


def work(*refs, path="ralph.db"):
    """Commit a section for each ref, or else two sections and their assembly."""
    jobs = [*map(section, refs)] or [section("a"), section("b"), assembly("all", ["a", "b"])]
    with Ledger(path) as ledger:
        seed(ledger, write_manifest(jobs))
        run(ledger, Scripted())


def vkey(path="ralph.db"):
    return public_key(Ledger(path)).vkey


def signer(path="ralph.db"):
    return Ledger(path).keyring.signer(VerifierKey.parse(vkey(path)))


def lose(path="ralph.db"):
    for file in Path().glob(f"{path}*"):
        file.unlink()


def roll_back_to(backup):
    """As someone who holds the key can: the checkpoint that lies beside the key goes too."""
    lose()
    shutil.copy(backup, "ralph.db")
    for file in Path("ralph-home").glob("ledgers/*/checkpoint"):
        file.unlink()


def trust_file(ended=(), **lists):
    lines = [f"{name} = {json.dumps([*map(str, items)])}" for name, items in lists.items()]
    lines += [f'[[ended]]\nkey = "{key}"\ncheckpoint = "{file}"' for key, file in ended]
    Path("trust.toml").write_text("\n".join(lines))
    return "trust.toml"


def broken_rules(*arguments):
    return {each["rule"] for each in ralph("audit", *arguments, expect=1).json["violations"]}


def save_checkpoint(name, *arguments):
    Path(name).write_text(ralph("checkpoint", *arguments).out)
    return name
