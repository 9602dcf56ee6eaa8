"""A real `ralph run` process meets kill -9, Ctrl-C, a second run and a stop request."""

import json
import signal
import threading
from pathlib import Path

import pytest

from support.campaigns import answering, section
from support.commands import ralph, start, wait_until, write_manifest
from support.model_server import ModelServer


class Live:
    """A run of ten jobs. The first is answered, and the next four wait until `release`."""

    def __init__(self, server, gate):
        self.server, self.release = server, gate.set
        self.options = ["--provider=openai", "--base-url", server.url, "--model=m"]
        ralph("seed", write_manifest([section(f"s{n}") for n in range(10)]))
        self.process = start("run", *self.options, "--follow")
        wait_until(lambda: len(server.requests) == 5)

    def summary(self, expect):
        out, err = self.process.communicate(timeout=60)
        assert self.process.returncode == expect and "Traceback" not in err, err
        return json.loads(out)

    def wait_for_line(self, words):
        assert any(words in line for line in iter(self.process.stderr.readline, ""))


@pytest.fixture
def live():
    gate = threading.Event()

    def held(seen):
        if seen.ref != "s0":
            gate.wait(60)

    with ModelServer(answering(held)) as server:
        running = Live(server, gate)
        yield running
        gate.set()
        running.process.kill()
        running.process.communicate()
    assert ralph("audit").json["clean"]


def test_after_kill_9_the_next_run_finishes_at_once_and_the_orphans_show(live):
    going = ralph("status").json
    assert (going["in_flight"]["calls"], going["orphaned_reservations"]["calls"]) == (4, 0)
    assert ralph("audit").json["clean"]
    live.process.kill()
    live.process.wait()
    crashed = ralph("status").json
    assert (crashed["dispatcher"], crashed["orphaned_reservations"]["calls"]) == ("crashed", 4)
    live.release()
    assert ralph("run", *live.options).json["status_counts"] == {"committed": 10}
    after = ralph("status").json
    assert after["orphaned_reservations"] == crashed["orphaned_reservations"]
    assert after["campaign_budget"]["calls_reserved"] == len(live.server.requests) == 14
    assert ralph("show", "s1").json["attempts"] == 2


def test_a_second_run_is_refused_even_through_a_symlink(live):
    Path("link.db").symlink_to("ralph.db")
    for ledger in ("ralph.db", "link.db"):
        assert "run lock" in ralph("run", "--db", ledger, *live.options, expect=2).err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_the_first_interrupt_records_the_calls_in_flight(live, number):
    live.process.send_signal(number)
    live.wait_for_line("finishing the calls in flight")
    live.release()
    assert live.summary(130)["status_counts"] == {"committed": 5, "pending": 5}


def test_the_second_interrupt_abandons_them(live):
    live.process.send_signal(signal.SIGINT)
    live.wait_for_line("finishing the calls in flight")
    live.process.send_signal(signal.SIGINT)
    assert live.summary(130)["status_counts"] == {"committed": 1, "pending": 9}
    assert ralph("status").json["orphaned_reservations"]["calls"] == 4


@pytest.mark.parametrize("by_hand", [False, True])
def test_stop_holds_until_resume(live, by_hand):
    Path("ralph.db.stop").touch() if by_hand else ralph("stop")
    live.release()
    stopped = live.summary(3)
    assert (stopped["stop_reason"], stopped["calls_used"]) == ("stop file present", 5)
    assert ralph("run", *live.options, expect=3).json["calls_used"] == 0
    ralph("resume")
    assert ralph("run", *live.options).json["status_counts"] == {"committed": 10}


def test_follow_takes_up_jobs_that_arrive_later(live):
    live.release()
    wait_until(lambda: ralph("status").json["status_counts"] == {"committed": 10})
    ralph("seed", write_manifest([section("late", ["s3"])]))
    wait_until(lambda: ralph("show", "late").json["status"] == "committed")
    ralph("stop")
    assert live.summary(0)["calls_used"] == 11
