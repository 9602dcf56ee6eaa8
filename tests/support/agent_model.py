"""A scripted model for the real Claude Code and Codex CLIs, on a loopback that leads nowhere.

`run_offline(command, steps, ...)` runs any command, such as `ralph loop`, in a new network
namespace beside this model. Each model request takes the next step, whichever CLI sends it, so a
whole loop is one list: `[edit(...), say("done"), answer(verdict), ...]`. A `say` or an `answer`
ends an agent's run. The last step repeats.
"""

import json
import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
_CODEX_CONFIG = """
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 0
"""


def say(text):
    return {"do": "say", "text": text}


def shell(command):
    return {"do": "shell", "command": command}


def edit(path, old, new):
    """Replace one whole line."""
    return {"do": "edit", "path": path, "old": old, "new": new}


def answer(verdict):
    return {"do": "answer", "verdict": verdict}


def refuse(status, error, headers=None):
    return {"do": "refuse", "status": status, "error": error, "headers": headers or {}}


@dataclass
class Offline:
    returncode: int
    stdout: str
    stderr: str
    requests: list
    """The body of each request that the model received, as text."""


def run_offline(command, steps, *, cwd, scratch, env=None, timeout=120):
    """The command sees PATH, `env`, a scratch HOME and dummy keys, and nothing else of ours."""
    from support.needs import missing, program

    unshare = [program("unshare"), "-n" if os.geteuid() == 0 else "-rn"]
    if subprocess.run([*unshare, program("ip"), "link", "set", "lo", "up"]).returncode:
        missing("the right to make a network namespace")
    (scratch / ".codex").mkdir(parents=True, exist_ok=True)
    (scratch / "steps.json").write_text(json.dumps(steps))
    done = subprocess.run(
        [*unshare, sys.executable, "-I", __file__, *map(str, command)],
        cwd=cwd,
        env={"PATH": os.environ["PATH"], "HOME": str(scratch), "LANG": "C.UTF-8", **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    log = scratch / "requests.json"
    assert log.exists(), done.stderr
    return Offline(done.returncode, done.stdout, done.stderr, json.loads(log.read_text()))


def _claude_block(step):
    def tool(name, **arguments):
        return {"type": "tool_use", "name": name, "input": arguments}

    match step["do"]:
        case "say":
            return {"type": "text", "text": step["text"]}
        case "shell":
            return tool("Bash", command=step["command"])
        case "answer":
            return tool("StructuredOutput", **step["verdict"])
        case "read":
            return tool("Read", file_path=str(Path.cwd() / step["path"]))
    path = str(Path.cwd() / step["path"])
    return tool("Edit", file_path=path, old_string=step["old"], new_string=step["new"])


def _claude_events(step, number, model):
    block = _claude_block(step)
    if block["type"] == "text":
        opening, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        opening = block | {"id": f"toolu_{number}", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model}
    reason = "end_turn" if block["type"] == "text" else "tool_use"
    yield "message_start", {"message": message | {"content": [], "usage": usage}}
    yield "content_block_start", {"index": 0, "content_block": opening}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": reason}, "usage": usage}
    yield "message_stop", {}


def _codex_item(step, number):
    """For its default model, which calls tools from JavaScript."""
    if step["do"] in ("say", "answer"):
        text = step["text"] if step["do"] == "say" else json.dumps(step["verdict"])
        content = [{"type": "output_text", "text": text}]
        return {"type": "message", "role": "assistant", "content": content}
    if step["do"] == "shell":
        tool, argument = "exec_command", {"cmd": step["command"], "login": False}
    else:
        lines = [f"*** Update File: {step['path']}", "@@", f"-{step['old']}", f"+{step['new']}"]
        tool, argument = "apply_patch", "\n".join(["*** Begin Patch", *lines, "*** End Patch\n"])
    script = f"text(await tools.{tool}({json.dumps(argument)}))"
    return {"type": "custom_tool_call", "call_id": f"c{number}", "name": "exec", "input": script}


def _codex_events(step, number):
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = sum(usage.values())
    yield "response.created", {"response": {"id": f"resp_{number}"}}
    yield "response.output_item.done", {"output_index": 0, "item": _codex_item(step, number)}
    yield "response.completed", {"response": {"id": f"resp_{number}", "usage": usage}}


class _Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        if "count_tokens" in self.path:
            return self._send(200, json.dumps({"input_tokens": INPUT_TOKENS}))
        self.server.requests.append(body)
        is_claude, number = "/messages" in self.path, len(self.server.requests)
        step = self._next_step(is_claude)
        if step["do"] == "refuse":
            error = json.dumps({"type": "error", "error": step["error"]})
            return self._send(step["status"], error, step["headers"])
        model = json.loads(body)["model"]
        events = _claude_events(step, number, model) if is_claude else _codex_events(step, number)
        stream = "".join(
            f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n"
            for name, fields in events
        )
        return self._send(200, stream, {"content-type": "text/event-stream"})

    def _next_step(self, is_claude):
        steps = self.server.steps
        # Claude Code edits only a file that it has read.
        if is_claude and steps[0]["do"] == "edit" and not steps[0].get("was_read"):
            steps[0]["was_read"] = True
            return steps[0] | {"do": "read"}
        return steps.pop(0) if len(steps) > 1 else steps[0]

    def _send(self, status, body, headers=None):
        self.send_response(status)
        usual = {"content-type": "application/json", "content-length": len(body.encode())}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _serve_and_run(command):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    home = Path.home()
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Model)
    server.steps, server.requests = json.loads((home / "steps.json").read_text()), []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    (home / ".codex/config.toml").write_text(_CODEX_CONFIG.format(url=url))
    env = {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "dummy-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "SCRIPTED_KEY": "dummy-key",
    }
    done = subprocess.run(command, env=env | dict(os.environ))
    (home / "requests.json").write_text(json.dumps(server.requests))
    return done.returncode


if __name__ == "__main__":
    sys.exit(_serve_and_run(sys.argv[1:]))
