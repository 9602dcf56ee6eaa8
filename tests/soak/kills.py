"""Kill real commands with SIGKILL at random moments: `kills.py [COUNT] [SEED]`.

Each command is forked from this process, which has imported everything, and is killed at a moment
drawn evenly from the time that it takes when left alone. Only a kill that finds it going counts.
The seed fixes the draws, but not the scheduler, so a failure keeps its folder.
"""

import json
import os
import random
import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import loops
from support.campaigns import assembly, section
from support.commands import ralph, write_manifest
from support.hard_days import (
    Forked,
    Model,
    drafts,
    holding,
    import_everything,
    open_to_others,
    use_only,
)
from support.repositories import Repository

JOBS = [*(section(f"s{n}") for n in range(24)), *(assembly(f"a{n}", [f"s{n}"]) for n in range(6))]


class Trial:
    """Works in `private`, where Ralph alone writes."""

    def __init__(self, model):
        self.model, self.seen = model, Counter()
        self.manifest = write_manifest(JOBS)
        use_only(home="private/home", ledger="private/ledger/ralph.db")
        Path("private/out").mkdir(0o700, parents=True)
        self.prepare()

    def prepare(self):
        ralph("seed", self.manifest)
        ralph("run", *self.model.options)

    def events(self):
        return (
            ralph("events", "--raw").out.splitlines()
            if Path(os.environ["RALPH_DB"]).exists()
            else []
        )


class Seed(Trial):
    def prepare(self):
        self.arguments, self.before = ["seed", self.manifest], 0
        if random.random() < 0.5:
            ralph("seed", write_manifest([section("first")], "first.json"))
            self.before = 1

    def check(self, victim):
        jobs = len(ralph("jobs", "--limit", 99).json) if self.events() else 0
        assert jobs in (self.before, self.before + len(JOBS)), "seeding is all or nothing"
        assert jobs > self.before or not victim.out
        ralph(*self.arguments)
        assert ralph("status").json["status_counts"] == {"pending": self.before + len(JOBS)}


class Run(Trial):
    def prepare(self):
        ralph("seed", self.manifest)
        self.arguments = ["run", *self.model.options, "--verbose"]
        self.earlier = self.model.requests()

    def check(self, victim):
        self.require_reserved()
        committed = {job["id"] for job in ralph("jobs", "--status=committed", "--limit=99").json}
        told = {int(job) for job in re.findall(r"job (\d+)\b.*\bcommitted", victim.err)}
        assert told <= committed, "an acknowledged result was lost"
        self.seen["acknowledged"] = len(told)
        assert ralph(*self.arguments).json["status_counts"] == {"committed": len(JOBS)}
        self.require_reserved()

    def require_reserved(self):
        reserved = ralph("status").json["campaign_budget"]["calls_reserved"]
        assert self.model.requests() - self.earlier <= reserved


class Export(Trial):
    arguments = ("export", "--out", "private/out/notes.csv", "--with-evidence")

    def prepare(self):
        super().prepare()
        ralph(*self.arguments)
        self.verify = ["verify", "private/out/notes.jsonl", "--key", public_key()]

    def check(self, victim):
        # Three files cannot be renamed as one. Between the first and the last, `verify` refuses.
        unplaced = {file.name for file in Path("private/out").glob(".ralph-draft-*/*")}
        self.seen["mid-rename"] = torn = bool(unplaced) and "notes.jsonl" not in unplaced
        ralph(*self.verify, expect=1 if torn else 0)
        require_that_redaction_reaches_drafts()
        ralph(*self.arguments)
        ralph(*self.verify)


class Backup(Trial):
    arguments = ("backup", "--out", "private/out/backup.db", "--force")

    def prepare(self):
        super().prepare()
        ralph(*self.arguments)
        self.key = public_key()
        ralph("budget", "--max-calls", 999)

    def check(self, victim):
        assert ralph("audit", "--db", "private/out/backup.db", "--key", self.key).json["clean"]
        require_that_redaction_reaches_drafts()
        ralph(*self.arguments)


class Rotate(Trial):
    arguments = ("key", "rotate")

    def prepare(self):
        ralph("seed", self.manifest)
        self.first_key = public_key()

    def check(self, victim):
        if victim.out:
            assert json.loads(victim.out)["vkey"] == public_key()
        ralph("budget", "--max-calls", 999)
        ralph(*self.arguments)
        ralph("audit", "--key", self.first_key)


class Redact(Trial):
    arguments = ("redact", "s23", "--reason", "asked to", "--yes")

    def check(self, victim):
        assert not (victim.out and holding("firm s23", "private"))
        ralph(*self.arguments)
        assert not holding("firm s23", "private")
        assert ralph("status").json["status_counts"] == {"committed": len(JOBS) - 1, "withdrawn": 1}


class Loop(Trial):
    def prepare(self):
        self.repo = Repository.create(Path("project"))
        self.repo.write(loops.BRIEF)
        self.calls = Path("calls").absolute()
        self.calls.touch()
        count = f"echo >> {self.calls}"
        self.arguments = loops.arguments(
            f"{count}; {loops.ONLY_THE_FIXER_FIXES}", f"{count}; {loops.PASSES}"
        )
        os.chdir(self.repo.root)

    def check(self, victim):
        before = ralph("status").json["loop"] if self.events() else None
        if before is None:
            ralph(*self.arguments)
        elif before["current_phase"] != "complete" or before["must_land"]:
            ralph("loop", "--resume")
        after = ralph("status").json["loop"]
        assert (after["current_phase"], after["iteration"]) == ("complete", 1), after
        assert len(self.calls.read_text()) <= len(loops.roles()) <= 4, "one phase may be repeated"
        assert self.repo.git("rev-list", "--count", "HEAD") == "2"
        assert "a + b" in self.repo.git("show", "HEAD:calc.py")
        assert [line for line in self.repo.status() if ".oh-my-pi" not in line] == []
        assert loops.state(self.repo)["current_phase"] == "complete"


def public_key():
    return ralph("key", "show").json["vkey"]


def require_that_redaction_reaches_drafts():
    ralph(*Redact.arguments)
    assert all(path.parent.name == "out" for path in holding("firm s23", "private"))


def play(kind, model, folder, lifetime):
    """With no lifetime it is left alone, and timed. Returns that time, and what the kill left."""
    os.chdir(folder)
    trial, private = kind(model), folder / "private"
    before = trial.events()
    victim, started = Forked(folder / "victim", *trial.arguments), time.monotonic()
    if lifetime is None:
        victim.result()
        return time.monotonic() - started, Counter()
    time.sleep(lifetime)
    killed = victim.kill()
    assert killed or victim.code == 0, victim.err
    left = Counter(killed=killed, missed=not killed, drafts=bool(drafts(private)))
    assert not open_to_others(private)
    after = trial.events()
    assert after[: len(before)] == before
    left["appended"] = killed and after != before
    assert not after or ralph("audit").json["clean"]
    trial.check(victim)
    assert ralph("audit").json["clean"]
    assert not open_to_others(private)
    # One in the home folder waits for the next write there, and holds no content.
    assert len(drafts(folder)) == len(drafts(private / "home")) <= 1, drafts(folder)
    assert not (stray := [*Path(tempfile.gettempdir()).iterdir()]), stray
    return lifetime, left + trial.seen


def soak(count, kinds, root):
    model, seen = Model(), {kind: Counter() for kind in kinds}
    tempfile.tempdir = os.environ["TMPDIR"] = tempfile.mkdtemp(dir=root)

    def in_new_folder(kind, lifetime):
        folder = Path(tempfile.mkdtemp(prefix=kind.__name__, dir=root))
        try:
            outcome = play(kind, model, folder, lifetime)
        except BaseException:
            print(f"{kind.__name__} failed after {lifetime} s; see {folder}", file=sys.stderr)
            raise
        os.chdir(root)
        shutil.rmtree(folder)
        return outcome

    spans = {kind: sorted(in_new_folder(kind, None)[0] for _ in range(3))[1] for kind in kinds}
    for number in range(count):
        kind = kinds[number % len(kinds)]
        while seen[kind]["killed"] <= number // len(kinds):
            seen[kind] += in_new_folder(kind, random.uniform(0, spans[kind]))[1]
    return spans, seen


def main(count=500, seed=0, *names):
    kinds = [k for k in Trial.__subclasses__() if not names or k.__name__.lower() in names]
    os.umask(0o022)
    random.seed(int(seed))
    import_everything()
    root = Path(tempfile.mkdtemp(prefix="ralph-kills-"))
    spans, seen = soak(int(count), kinds, root)
    shutil.rmtree(root)
    columns = ("killed", "appended", "drafts", "mid-rename", "acknowledged", "missed")
    print(f"{count} kills from seed {seed} lost nothing.")
    print(f"{'':8}{'ms':>6}", *(f"{column:>12}" for column in columns))
    for kind in kinds:
        cells = (f"{seen[kind][column]:12}" for column in columns)
        print(f"{kind.__name__.lower():8}{spans[kind] * 1000:6.0f}", *cells)


if __name__ == "__main__":
    main(*sys.argv[1:])
