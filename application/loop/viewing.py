"""The loop in `status`: a quick read of the ledger, or else of the original skill's file."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import orjson

from ...adapters import text_files
from ...adapters.loop import lock, skill_files
from ...domain import jsontext
from ...domain.errors import InputError
from ...domain.jsontext import JsonObject
from ...domain.ledger.content import Redacted
from ...domain.loop.legacy import read_state
from ...domain.loop.terms import work_tree_id
from ...projections.loop_files import ProgressEntry, progress_entry
from ...projections.loop_summary import LoopStanding
from ...projections.tables import LOOPS
from ..ledger.reading import Reading

_MAX_STATE_BYTES = 1_000_000


class LoopStatus(LoopStanding):
    source: Literal["ledger"]
    process: Literal["running", "halted", "crashed", "ended"]
    task: str | None
    """This and all below are content, so after a redaction they are empty."""
    root: str | None
    reason: str | None
    uncommitted: str | None
    """Why a complete loop has no commit on the branch."""
    progress: list[ProgressEntry]
    """The last few verifications."""


def current_loop(reading: Reading) -> LoopStatus | None:
    """The newest in this work tree, or else the newest of all."""
    rows, here = list(reading.snapshot.table(LOOPS)), work_tree_id(str(work_tree_here()))
    rows = [row for row in rows if row[1] == here] or rows
    return _status(reading, rows[-1][2]) if rows else None


def loop_started_at(reading: Reading, seq: int) -> LoopStatus:
    return _status(reading, next(row[2] for row in reading.snapshot.table(LOOPS) if row[0] == seq))


def skill_loop() -> JsonObject | None:
    """What a `state.json` says. Nothing vouches for it. `problems` lists the rules it breaks."""
    path = skill_files.folder_in(work_tree_here()) / "state.json"
    if not path.is_file():
        return None
    found: JsonObject = {"source": "state.json", "path": str(path), "problems": []}
    try:
        document = jsontext.parse(text_files.read(path, _MAX_STATE_BYTES))
        return found | asdict(read_state(document, str(path)))
    except jsontext.JsonError as error:
        return found | {"problems": [f"{path}: {error}"]}
    except InputError as error:
        return found | {"problems": list(error.problems)}


def work_tree_here() -> Path:
    """Found without starting git. Outside a work tree it is the current folder."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def _status(reading: Reading, document: Any) -> LoopStatus:
    summary = orjson.loads(document)
    seqs = summary.pop("seqs")
    try:
        charter = reading.json(seqs["charter"])
        told = _told(reading, charter, seqs)
        is_running = lock.is_held(Path(charter["lock"]))
    except Redacted:
        told = dict.fromkeys(("task", "root", "reason", "uncommitted")) | {"progress": []}
        is_running = False
    process = "halted" if summary["halted"] else "running" if is_running else "crashed"
    extra = {"source": "ledger", "process": process if summary["active"] else "ended"}
    status: LoopStatus = summary | told | extra
    return status


def _told(reading: Reading, charter: JsonObject, seqs: JsonObject) -> JsonObject:
    assignment, completion = charter["assignment"], reading.json(seqs["completion"]) or {}
    return {
        "task": assignment["task"],
        "root": charter["root"],
        "reason": reading.text(seqs["reason"]),
        "uncommitted": completion.get("uncommitted") or reading.text(seqs["not_landed"]),
        "progress": [
            progress_entry(reading.event(seq), reading.json(seq), assignment["brief"])
            for seq in seqs["recent"]
        ],
    }
