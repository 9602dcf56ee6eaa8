from pathlib import Path

from ralph.adapters.loop import lock
from ralph.application import Ledger
from ralph.application.loop.chartering import lock_of
from support.commands import in_terminal, ralph
from support.loops import FIX, PASSES, loop

PRIVATE = "Ingeborg-Quaxley"


def redact(name, expect=0):
    return ralph("redact", "--loop", name, "--reason", "request 41", "--yes", expect=expect)


def stored():
    with Ledger() as ledger:
        files = ledger.path.parent.glob(f"{ledger.path.name}*")
    return b"".join(file.read_bytes() for file in files if file.is_file())


def test_a_redacted_loop_leaves_no_text_and_every_command_still_works(project, tmp_path):
    kept = loop().json["id"]
    agent = f"echo {PRIVATE} | tee name.txt; {FIX}"
    gone = loop(agent, PASSES, check=f"echo {PRIVATE}").json["id"]
    assert PRIVATE.encode() in stored()
    refs = project.git("for-each-ref")
    done = redact(gone[:5]).json
    assert done["loop"] == gone
    assert done["erased"] > 0
    assert PRIVATE.encode() not in stored()
    assert f"refs/ralph/{gone}/" in done["note"]
    assert ".oh-my-pi/" in done["note"]
    assert project.git("for-each-ref") == refs
    assert Path(".oh-my-pi/ralph/state.json").exists()

    assert ralph("audit").json["clean"]
    assert ralph("status").json["loop"]["task"] is None
    assert f"redacted loop {gone}" in ralph("replay").json["timeline"][-1]["text"]
    story = ralph("replay", "--loop", gone).json
    assert (story["absent"], story["current_phase"]) == ("redacted", "complete")
    assert "request 41" in in_terminal("replay", "--loop")
    assert ralph("replay", "--loop", kept).json["task"] == "Fix add()"
    ralph("report", "--out", tmp_path / "r.html")
    assert "Its content is redacted." in (tmp_path / "r.html").read_text()
    out = tmp_path / "results.jsonl"
    key = ralph("export", "--out", out).json["signed_by"]
    found = ralph("verify", out, "--key", key).json
    assert (found["results"], found["status_counts"]["loop"]) == (1, {"complete": 1, "redacted": 1})
    assert redact(gone).json["erased"] == 0
    loop("echo again > again.txt")


def test_a_loop_is_not_redacted_until_it_has_ended_and_its_process_is_gone(project):
    halted = loop(FIX, "echo no verdict", expect=None).json
    assert halted["active"]
    assert "still active" in redact(halted["id"], expect=2).err
    ralph("cancel")
    with lock.holding(lock_of(project.root)):
        assert "winding down" in redact(halted["id"], expect=2).err
    assert ralph("status").json["loop"]["task"] == "Fix add()"
    redact(halted["id"])
    assert ralph("audit").json["clean"]


def test_redaction_needs_one_subject_and_consent():
    name = loop().json["id"]
    assert "either a job" in ralph("redact", "--reason", "r", expect=2).err
    assert "either a job" in ralph("redact", "1", "--loop", name, "--reason", "r", expect=2).err
    assert "pass --yes" in ralph("redact", "--loop", name, "--reason", "r", expect=2).err
    assert ralph("status").json["loop"]["task"] == "Fix add()"
