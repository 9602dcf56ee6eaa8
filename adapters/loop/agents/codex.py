"""Codex, run with `codex exec` and read from its stream of JSON events."""

import json
import math
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ....domain.jsontext import JsonObject
from ....domain.loop.results import AgentResult, Usage
from ....domain.loop.terms import Outcome, Role
from ....domain.loop.verdict import verdict_schema
from ....domain.money import NANO
from ..processes import Finished, Runner
from .agent import MAX_DENIALS, TRANSCRIPT_BYTES, Call, missing_program, one_line, settled
from .loose_json import count, event_in, members, objects, words

# A failed turn has only a message to go by. The first match counts.
_FAILURES = {
    r"hit your usage limit": Outcome.USAGE_CAP,
    r"^Quota exceeded|status:? 402": Outcome.NO_CREDIT,
    r"status:? 40[13]|^Missing environment variable|sign in again": Outcome.BAD_KEY,
    r"status:? 404": Outcome.CANNOT_START,
    r"status:? (408|429|5\d\d)|high demand|at capacity|stream disconnected|error sending request"
    r"|Connection failed": Outcome.UNAVAILABLE,
}
_RESET = re.compile(
    r"try again at (?:(\w{3} \d{1,2})(?:st|nd|rd|th), (\d{4}) )?(\d{1,2}):(\d\d) ([AP])M", re.I
)
_REJECTION = re.compile(r"^(?>.*?\berror=)(.*\brejected\b.*)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Codex:
    """It reports only tokens, so a cost is known only for a named model with a list price."""

    model: str | None = None
    program: str = "codex"
    name = "codex"

    @property
    def reports_cost(self) -> bool:
        return _list_price(self.model, Usage(input_tokens=1, output_tokens=1)) is not None

    def problem(self) -> str | None:
        return missing_program(self.program, "@openai/codex")

    def permissions(self, role: Role, *, allow_shell: bool) -> str:
        if role is Role.VERIFIER:
            return "read files, and run commands in a read-only sandbox"
        network = "with" if allow_shell else "without"
        return f"edit files, and run commands in its sandbox, {network} the network"

    def run(self, runner: Runner, call: Call) -> AgentResult:
        stream = CodexStream(call.on_activity)
        with tempfile.NamedTemporaryFile("w", prefix="ralph-verdict-", suffix=".json") as schema:
            json.dump(verdict_schema(), schema)
            schema.flush()
            ran = runner.run(
                self.command(call, Path(schema.name)),
                timeout=call.timeout,
                stdin=call.prompt,
                env={"RALPH_ROLE": call.role},
                limit=TRANSCRIPT_BYTES,
                on_line=stream.read,
            )
        result = stream.result(ran, datetime.now(UTC))
        return result.model_copy(update={"nanousd": _list_price(self.model, result.usage)})

    def command(self, call: Call, schema: Path) -> list[str]:
        command = [self.program, "exec", "--json", "--ephemeral", "-c", 'approval_policy="never"']
        if self.model:
            command += ["--model", self.model]
        if call.role is Role.VERIFIER:
            # The implementer can write the project's AGENTS.md and rules.
            command += ["-c", "project_doc_max_bytes=0", "--ignore-rules"]
            return [*command, "--sandbox", "read-only", "--output-schema", str(schema), "-"]
        network = f"sandbox_workspace_write.network_access={json.dumps(call.allow_shell)}"
        return [*command, "--sandbox", "workspace-write", "-c", network, "-"]


class CodexStream:
    def __init__(self, on_activity: Callable[[str], None] = lambda _: None) -> None:
        self._on_activity = on_activity
        self._has_started = False
        self._ending: JsonObject = {}
        self._reply = ""
        self._denials: list[str] = []

    def read(self, line: bytes) -> None:
        """An `error` event decides nothing: runs that succeed have them too."""
        event = event_in(line)
        item = members(event.get("item"))
        match event.get("type"), item.get("type"):
            case "turn.started", _:
                self._has_started = True
            case "turn.completed" | "turn.failed", _:
                self._ending = event
            case "item.started", "command_execution" | "file_change":
                self._on_activity(one_line(_action(item)))
            case "item.completed", "agent_message":
                self._reply = words(item.get("text"))
            case "item.completed", kind if len(self._denials) < MAX_DENIALS:
                status = item.get("status")
                if status == "declined" or (kind, status) == ("file_change", "failed"):
                    self._denials.append(_action(item))

    def result(self, ran: Finished, now: datetime) -> AgentResult:
        message = words(members(self._ending.get("error")).get("message"))
        outcome = self._outcome(ran, message)
        said = AgentResult(
            outcome=outcome,
            detail=message,
            reply=self._reply,
            denials=(*self._denials, *_REJECTION.findall(ran.stderr)),
            usage=_usage(members(self._ending.get("usage"))),
            resets_at=_reset_time(message, now) if outcome is Outcome.USAGE_CAP else None,
        )
        return settled(said, ran)

    def _outcome(self, ran: Finished, message: str) -> Outcome:
        if self._ending.get("type") == "turn.completed":
            return Outcome.FINISHED
        if not self._ending and not self._has_started and ran.exit_code in (1, 2):
            return Outcome.CANNOT_START
        known = (outcome for sign, outcome in _FAILURES.items() if re.search(sign, message))
        return next(known, Outcome.FAILED)


def _action(item: JsonObject) -> str:
    paths = (words(change.get("path")) for change in objects(item.get("changes")))
    return words(item.get("command")) or f"Edit {' '.join(paths)}"


def _usage(tokens: JsonObject) -> Usage | None:
    if not tokens:
        return None
    return Usage(
        input_tokens=count(tokens.get("input_tokens")),
        output_tokens=count(tokens.get("output_tokens")),
        cache_read_tokens=count(tokens.get("cached_input_tokens")),
        cache_write_tokens=count(tokens.get("cache_write_input_tokens")),
    )


def _reset_time(message: str, now: datetime) -> int | None:
    """The time is local, with no date if it is today. Its seconds are cut, so round up."""
    if found := _RESET.search(message):
        day, year, hour, minute, half = found.groups()
        with suppress(ValueError):
            local = now.astimezone().replace(tzinfo=None)
            date = datetime.strptime(f"{day} {year}", "%b %d %Y") if day else local  # noqa: DTZ007
            hour_of_day = int(hour) % 12 + (12 if half.upper() == "P" else 0)
            reset = date.replace(hour=hour_of_day, minute=int(minute), second=0, microsecond=0)
            return int((reset + timedelta(minutes=1)).timestamp())
    return None


def _list_price(model: str | None, usage: Usage | None) -> int | None:
    if model is None or usage is None:
        return None
    import genai_prices

    try:
        tokens = genai_prices.Usage(**usage.model_dump())
        price = genai_prices.calc_price(tokens, model, provider_id="openai")
    except LookupError, ValueError:
        return None
    return math.ceil(price.total_price * NANO)
