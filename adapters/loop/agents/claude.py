"""Claude Code, run with `claude -p` and read from its stream of JSON events."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from ....domain.jsontext import JsonObject
from ....domain.loop.results import AgentResult, Usage
from ....domain.loop.terms import Outcome, Role
from ....domain.loop.verdict import verdict_schema
from ....domain.money import MAX_DOLLARS, NANO, to_dollars
from ..processes import Finished, Runner
from .agent import TRANSCRIPT_BYTES, Call, missing_program, one_line, settled
from .loose_json import count, event_in, members, objects, words

# Left alone it tries a bad key ten times, for three minutes. A login may need one or two.
_KEY_TRIES = 3
_SIMPLE_COMMAND = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|[^;&|\n])+""")


@dataclass(frozen=True, slots=True)
class ClaudeCode:
    model: str | None = None
    program: str = "claude"
    name = "claude"
    reports_cost = True

    def problem(self) -> str | None:
        return missing_program(self.program, "@anthropic-ai/claude-code")

    def permissions(self, role: Role, *, allow_shell: bool) -> str:
        if role is Role.VERIFIER:
            return "read and search files"
        if allow_shell:
            return "edit files, and run any command with no sandbox"
        return "edit files, and run the checks and what your Claude Code settings allow"

    def run(self, runner: Runner, call: Call) -> AgentResult:
        stream = ClaudeStream(call.on_activity)
        ran = runner.run(
            self.command(call),
            timeout=call.timeout,
            stdin=call.prompt,
            # A background task would keep it alive after its result.
            env={"RALPH_ROLE": call.role, "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"},
            limit=TRANSCRIPT_BYTES,
            on_line=stream.read,
            give_up=lambda: stream.key_is_bad,
        )
        return stream.result(ran)

    def command(self, call: Call) -> list[str]:
        command = [self.program, "-p", "--output-format", "stream-json", "--verbose"]
        command += ["--no-session-persistence", "--strict-mcp-config"]
        if self.model:
            command += ["--model", self.model]
        if call.max_nanousd is not None:
            command += ["--max-budget-usd", to_dollars(call.max_nanousd)]
        if call.role is Role.VERIFIER:
            # The implementer can write the project's CLAUDE.md, hooks and settings.
            command += ["--safe-mode", "--setting-sources", "user"]
            command += ["--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob"]
            return [*command, "--json-schema", json.dumps(verdict_schema())]
        # As JSON, because `--allowedTools` splits its value at commas and spaces.
        allowed = ["Bash"] if call.allow_shell else _rules(call.checks)
        command += ["--settings", json.dumps({"permissions": {"allow": allowed}})]
        command += ["--permission-mode", "acceptEdits"]
        return [*command, "--tools", "Bash,Read,Edit,Write,Grep,Glob"]


def _rules(checks: tuple[str, ...]) -> list[str]:
    """It judges each part of `a && b` by itself, so each part needs a rule."""
    parts = [part.strip() for check in checks for part in _SIMPLE_COMMAND.findall(check)]
    escaped = (re.sub(r"[\\()]", r"\\\g<0>", each) for each in dict.fromkeys([*checks, *parts]))
    return [f"Bash({each})" for each in escaped if each]


class ClaudeStream:
    def __init__(self, on_activity: Callable[[str], None] = lambda _: None) -> None:
        self.key_is_bad = False
        self._on_activity = on_activity
        self._has_started = self._has_answered = False
        self._result: JsonObject = {}
        self._error = ""
        self._resets_at: int | None = None

    def read(self, line: bytes) -> None:
        event = event_in(line)
        self._has_started |= bool(event)
        match event.get("type"):
            case "result":
                self._result = event
            case "assistant":
                self._error = words(event.get("error"))
                self._has_answered |= not self._error
                for block in objects(members(event.get("message")).get("content")):
                    if block.get("type") == "tool_use":
                        self._on_activity(one_line(_action(block.get("name"), block.get("input"))))
            case "rate_limit_event":
                limit = members(event.get("rate_limit_info"))
                if limit.get("status") == "rejected":
                    self._resets_at = count(limit.get("resetsAt")) or None
            case "system" if event.get("subtype") == "api_retry":
                is_refused = event.get("error_status") == 401
                self.key_is_bad |= is_refused and count(event.get("attempt")) >= _KEY_TRIES
                self._on_activity(one_line(f"retrying after {words(event.get('error'))}"))

    def result(self, ran: Finished) -> AgentResult:
        outcome, result = self._outcome(ran), self._result
        structured = result.get("structured_output")
        text = words(result.get("result"))
        said = AgentResult(
            outcome=outcome,
            detail="" if outcome is Outcome.FINISHED else self._detail(),
            reply=text if structured is None else words(json.dumps(structured, ensure_ascii=False)),
            denials=tuple(
                _action(denial.get("tool_name"), denial.get("tool_input"))
                for denial in objects(result.get("permission_denials"))
            ),
            nanousd=self._nanousd(outcome),
            usage=_usage(result),
            resets_at=self._resets_at if outcome is Outcome.USAGE_CAP else None,
        )
        return settled(said, ran)

    def _outcome(self, ran: Finished) -> Outcome:
        """Neither the exit code nor `subtype` can be trusted: both may say success on an error."""
        if not self._result:
            if self.key_is_bad:
                return Outcome.BAD_KEY
            refused = not self._has_started and ran.exit_code in (1, 2)
            return Outcome.CANNOT_START if refused else Outcome.FAILED
        if self._result.get("is_error") is False:
            return Outcome.FINISHED if self._result.get("num_turns") != 0 else Outcome.FAILED
        return self._failure()

    def _failure(self) -> Outcome:
        status, error = count(self._result.get("api_error_status")), self._result.get("api_error")
        if error == "usage_limit_reached" or (status == 429 and self._resets_at):
            return Outcome.USAGE_CAP
        if self._error == "billing_error" or status == 402:
            return Outcome.NO_CREDIT
        if (
            error == "no_credential"
            or self._error == "authentication_failed"
            or status in (401, 403)
        ):
            return Outcome.BAD_KEY
        if status == 404:
            return Outcome.CANNOT_START
        if self._result.get("subtype") == "error_max_budget_usd":
            return Outcome.OVER_BUDGET
        is_unreachable = not status and self._result.get("terminal_reason") == "api_error"
        if status in (408, 429) or status >= 500 or is_unreachable:
            return Outcome.UNAVAILABLE
        return Outcome.FAILED

    def _detail(self) -> str:
        if not self._result and self.key_is_bad:
            return "the key was refused (401); set ANTHROPIC_API_KEY, or log in with `claude`"
        errors = self._result.get("errors")
        listed = "; ".join(map(words, errors)) if isinstance(errors, list) else ""
        return words(self._result.get("result")) or listed

    def _nanousd(self, outcome: Outcome) -> int | None:
        dollars = self._result.get("total_cost_usd")
        if isinstance(dollars, int | float) and 0 <= dollars <= MAX_DOLLARS:
            return round(dollars * NANO)
        return 0 if outcome.halts and not self._has_answered else None


def _usage(result: JsonObject) -> Usage | None:
    """From `modelUsage`, which covers every model and turn, as `usage` does not."""
    if not (models := objects(list(members(result.get("modelUsage")).values()))):
        return None
    fresh, output, read, written = (
        sum(count(model.get(f"{kind}Tokens")) for model in models)
        for kind in ("input", "output", "cacheReadInput", "cacheCreationInput")
    )
    return Usage(
        input_tokens=fresh + read + written,
        output_tokens=output,
        cache_read_tokens=read,
        cache_write_tokens=written,
    )


def _action(tool: object, arguments: object) -> str:
    if tool == "StructuredOutput":
        return "giving its verdict"
    given = members(arguments)
    subject = given.get("command") or given.get("file_path") or given.get("pattern")
    return f"{words(tool)} {words(subject)}"
