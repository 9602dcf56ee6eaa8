"""Every parser of ours as a fuzz target: bytes go in, and only a named error may come out.

A target is set up in a scratch folder, which must be the current one and hold RALPH_HOME.
"""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ralph import prompts
from ralph.adapters import manifest_file, trust_file, workspace
from ralph.adapters.anchors import folder
from ralph.adapters.html_text import CrowdedTag, visible_text
from ralph.adapters.loop.agents.claude import ClaudeStream
from ralph.adapters.loop.agents.codex import CodexStream
from ralph.adapters.loop.briefs import read_brief
from ralph.adapters.loop.output import Lines
from ralph.adapters.loop.processes import Finished
from ralph.adapters.providers import anthropic, openai
from ralph.adapters.providers.reading import read_reply
from ralph.adapters.providers.scrubbing import Scrubber
from ralph.adapters.providers.transport import Response
from ralph.application import Ledger, Reply, rotate_key
from ralph.application.config import load_config
from ralph.application.dispatch.sheet_jobs import SheetOptions, read_jobs
from ralph.domain import jsontext
from ralph.domain.dispatch import contracts, manifest, replies
from ralph.domain.dispatch.corpus import read_corpus
from ralph.domain.dispatch.own_contract import OwnContract
from ralph.domain.dispatch.own_schema import SchemaError
from ralph.domain.errors import RalphError
from ralph.domain.export import dsse
from ralph.domain.export.statement import PAYLOAD_TYPE
from ralph.domain.ledger.checkpoint import Checkpoint
from ralph.domain.ledger.note import Note, Signer, VerifierKey
from ralph.domain.ledger.receipts import COSIGNATURE, Receipt, check_receipt
from ralph.domain.ledger.trust import Trust
from ralph.domain.loop import legacy
from ralph.domain.loop.brief import Kind, numbered
from ralph.domain.loop.verdict import InvalidVerdict, read_verdict
from support import campaigns, exports, provider_calls
from support.anchors import Authority

NAMED_ERRORS = (RalphError, CrowdedTag, InvalidVerdict, SchemaError)
TARGETS = {}


@dataclass
class Target:
    parse: Callable[[bytes], object]
    seeds: list[bytes]
    """Sound inputs, which parse with no error at all."""

    def feed(self, data):
        with suppress(*NAMED_ERRORS):
            self.parse(data)


def target(set_up):
    TARGETS[set_up.__name__.removeprefix("_")] = set_up
    return set_up


_ODD_VALUES = [
    *["null", "true", "0", "-1", "0.5", "-0.0", "1e308", "1e-320", "1e999", "NaN", "nan", "inf"],
    *[str(2**53), str(2**63), str(2**64), "9" * 400, "9" * 5000, "1979-05-27", "07:32:00"],
    *['""', '" "', r'"\u0000"', r'"a\u0000b"', r'"\ud800"', r'"\u001b[2J"', r'"\n"', '"~nobody-x"'],
    *['"İß\u2028😀"', f'"{"x" * 5000}"', '"0001-01-01T00:00:00+23:59"', '"http://[::1"', '"("'],
    *["[]", "{}", "[[]]", "[null]", "[{}]", '[""]', '{"":[]}', r'{"\ud800":1}', "{a=1}"],
    *["[" * depth + "]" * depth for depth in (70, 300, 900, 3000)],
    *['{"a":' * depth + "1" + "}" * depth for depth in (70, 300, 900)],
]
_VALUE_START = re.compile(r'(?:^|(?<=[:=,\[])) ?(?=["\[{0-9tfn])', re.MULTILINE)


def mutated(data, random):
    """One change: mostly a whole value for an odd one, since loose bytes seldom get past JSON."""
    text = data.decode(errors="surrogateescape")
    starts = [found.end() for found in _VALUE_START.finditer(text)]
    if starts and random.random() < 0.7:
        start, end = _value_at(text, random.choice(starts))
        other = text[slice(*_value_at(text, random.choice(starts)))]
        new = random.choice(_ODD_VALUES) if random.random() < 0.8 else other
        return (text[:start] + new + text[end:]).encode(errors="surrogateescape")
    start = random.randint(0, len(data))
    end = start + random.choice([0, 1, 8, 64])
    new = random.choice([b"", random.randbytes(1), data[start:end] * 2, data[start:end] * 500])
    return data[:start] + new + data[end:]


def _value_at(text, start):
    try:
        return start, json.JSONDecoder().raw_decode(text, start)[1]
    except ValueError, RecursionError:
        return start, start + 1


def _json(*documents):
    return "\n".join(json.dumps(each) for each in documents).encode()


def _text(data):
    """As text comes out of a server's JSON, where a lone surrogate can be written."""
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        return data.decode(errors="replace")


def _saved(name, data):
    Path(name).write_bytes(data)
    return Path(name).absolute()


def _document(data, *, canonical=False):
    try:
        document = jsontext.parse(data)
        return jsontext.parse(jsontext.canonical(document)) if canonical else document
    except jsontext.JsonError as error:
        raise RalphError(error) from None


def _any_of(*readers):
    """Runs them all, and fails only if each one does."""
    refusals = []
    for read in readers:
        try:
            read()
        except NAMED_ERRORS as error:
            refusals.append(error)
    if len(refusals) == len(readers):
        raise refusals[0]


_SOURCE = campaigns.source("acme")
_PAYLOAD = {"task": "Describe acme", "evidence": [_SOURCE], "exclusion_list": ["Other"]}
_CITED = {"source_url": _SOURCE["url"], "quote": _SOURCE["excerpt"]}
_SCHEMA = {
    "type": "object",
    "$defs": {"text": {"type": "string", "pattern": "^\\S", "minLength": 1, "maxLength": 200}},
    "required": ["quote"],
    "additionalProperties": False,
    "properties": {
        "quote": {"$ref": "#/$defs/text", "description": "Word for word."},
        "source_url": {"type": ["string", "null"]},
        "day": {"type": "string", "format": "date"},
        "price": {"type": "number", "minimum": 0, "multipleOf": 0.01},
        "tags": {
            "type": "array",
            "uniqueItems": True,
            "items": {"oneOf": [{"enum": ["a", 1, None]}, {"const": True}]},
        },
    },
}
_OWN_RESULT = _CITED | {"day": "2026-01-31", "price": 19.99, "tags": ["a", True]}
_SIGNER = Signer("example.org/log", Ed25519PrivateKey.from_private_bytes(bytes(32)))
_HEAD = Checkpoint.sign(7, bytes(32), _SIGNER)
_WITNESS = VerifierKey("example.org/witness", _SIGNER.key.public, COSIGNATURE)


@target
def _replies():
    own = OwnContract(_SCHEMA)

    def parse(data):
        text = _text(data)
        replies.screen(Reply(text))
        _any_of(
            lambda: replies.read_verdict(text),
            lambda: replies.read_result(text, "own", _PAYLOAD, [], 1, own),
            *(
                lambda kind=kind: replies.read_result(text, kind, _PAYLOAD, [], 1)
                for kind in contracts.RESULT_CONTRACTS
            ),
        )

    candidate = dict.fromkeys(["name", "thesis_fit", "revenue_evidence", "why_missed"], "Acme")
    candidate |= {"url": _SOURCE["url"], "sources": [_SOURCE["url"]], "quote": _SOURCE["excerpt"]}
    shortlist = {"candidates": [candidate | {"funding_status": "unknown"}]}
    seeds = [
        campaigns.result("dossier_section", _PAYLOAD),
        f"<think>Hm.</think>```json\n{campaigns.result('dossier_assemble', _PAYLOAD)}\n```",
        campaigns.verdict("FAIL", 0.9, ["Unsupported."], ["Long."]),
        *(json.dumps({"RESULT": each, "CONFIDENCE": 0.9}) for each in (shortlist, _OWN_RESULT)),
    ]
    return Target(parse, [seed.encode() for seed in seeds])


@target
def _provider_responses():
    """A status, a Retry-After and a body, a line each."""
    scrub = Scrubber(provider_calls.KEY)

    def read(response, dialect):
        try:
            reply = read_reply(response, provider_calls.REQUEST, dialect, "the server", scrub)
        except RalphError as failed:
            scrub.message(str(failed)).encode()
        else:
            jsontext.canonical([reply.model, reply.request_id, reply.detail])

    def parse(data):
        status, wait, body = [*data.split(b"\n", 2), b"", b""][:3]
        headers = {"retry-after": wait.decode("latin-1"), "x-request-id": wait.decode("latin-1")}
        for dialect in (anthropic, openai):
            read(Response(int(status[:3]) if status.isdigit() else 200, headers, body), dialect)

    error = {"type": "rate_limit_error", "code": 429, "message": "Slow down.", "details": {}}
    invalid = {"detail": [{"loc": ["body", "model"], "msg": "unknown model"}]}
    refusal = provider_calls.message("refusal", stop_details={"category": "x", "explanation": "y"})
    seeds = [
        b"200\n\n" + _json(provider_calls.chat(reasoning="Hm.", refusal=None) | {"model": "m"}),
        b"200\n\n" + _json(provider_calls.message(model="m")),
        b"200\n\n" + _json(refusal),
        b"429\nWed, 21 Oct 2026 07:28:00 +0100\n" + _json({"error": error}),
        b"422\n1.5\n" + _json(invalid),
    ]
    return Target(parse, seeds)


@target
def _signed_notes():
    def note(given):
        assert bytes(Note.parse(given)) == given, "a note has one spelling"
        head = Checkpoint.parse(given)
        assert not head.note.is_signed_by(_SIGNER.key) or head.note.text == _HEAD.note.text

    def key(given):
        assert str(VerifierKey.parse(_text(given))) == _text(given), "a key has one spelling"

    def parse(data):
        _any_of(lambda: note(data), lambda: key(data), lambda: folder.parse_saved(data, Path()))

    windows = b"\xef\xbb\xbf" + bytes(_HEAD).replace(b"\n", b"\r\n")
    return Target(parse, [bytes(_HEAD), windows, str(_SIGNER.key).encode()])


def _stays_here(settings):
    """A trust file names files to read, and a fuzzer must not wander out of its folder."""
    ended = settings.get("ended")
    tables = [each for each in ended if type(each) is dict] if type(ended) is list else []
    names = repr([settings.get("tsa_roots"), settings.get("checkpoints")])
    names += repr([table.get("checkpoint") for table in tables])
    return "/" not in names and ".." not in names


@target
def _trust_files():
    _saved("head.checkpoint", bytes(_HEAD))

    def parse(data):
        file = _saved("trust.toml", data)
        if _stays_here(workspace.read_config(file)):
            trust_file.given([], file, []).about(_HEAD.origin)

    seed = (
        f'keys = ["{_SIGNER.key}"]\nwitnesses = ["{_WITNESS}"]\ntsa_roots = []\n'
        f'checkpoints = ["head.checkpoint"]\n'
        f'[[ended]]\nkey = "{_SIGNER.key}"\ncheckpoint = "head.checkpoint"\n'
    )
    return Target(parse, [seed.encode()])


def _receipt(kind, proof):
    fields = {"kind": kind, "anchor": _WITNESS.name, "checkpoint": bytes(_HEAD).decode()}
    return _json(fields | {"receipt": b64encode(proof).decode()})


@target
def _receipts():
    signature = _SIGNER.private.sign(b"cosignature/v1\ntime 9\n" + _HEAD.note.text)
    return Target(
        lambda data: check_receipt(Receipt.read(data), Trust(witnesses=[_WITNESS])),
        [_receipt("witness", _WITNESS.id + (9).to_bytes(8) + signature), _receipt("folder", b"")],
    )


@target
def _timestamps():
    authority = Authority(Path("authority").absolute())
    _saved("authority/data", bytes(_HEAD))
    query = authority.openssl("ts -query -data data -sha256 -cert").stdout
    trust = Trust(tsa_roots=trust_file.read_roots(authority.roots))
    return Target(
        lambda data: check_receipt(Receipt.read(_receipt("tsa", data)), trust),
        [authority.answer("/", query)[2]],
    )


def _sent():
    with Ledger("ralph.db") as ledger:
        exports.campaign(ledger)
        rotate_key(ledger)
        return exports.Sent(ledger)


def _verified(sent):
    if problems := sent.verify().problems:
        raise RalphError(problems)


@target
def _exports():
    """One line of records. `verify` reads it whether or not it is what was signed."""
    sent = _sent()
    lines = sent.path.read_bytes().splitlines(keepends=True)

    def parse(data):
        sent.path.write_bytes(data)
        assert not sent.verify().verified or data == b"".join(lines)

    return Target(parse, [lines[0], lines[-1]])


@target
def _envelopes():
    """An envelope, or a statement that a dishonest holder of the key then signs."""
    sent = _sent()
    envelope = sent.envelope.read_bytes()

    def parse(data):
        sealed = data if b"payloadType" in data else dsse.seal(PAYLOAD_TYPE, data, sent.signer)
        sent.envelope.write_bytes(sealed)
        with suppress(RalphError):
            trust_file.read_checkpoint(sent.envelope)
        _verified(sent)

    return Target(parse, [envelope, b64decode(json.loads(envelope)["payload"])])


def _accepted(batch):
    if batch.problems:
        raise RalphError(batch.problems)


@target
def _manifests():
    def read(name, data):
        entries = manifest_file.read_entries(_saved(name, data))
        _accepted(manifest.read_batch(entries, contracts.RESULT_CONTRACTS))

    def parse(data):
        _any_of(lambda: read("jobs.json", data), lambda: read("jobs.jsonl", data))

    hashed = _SOURCE | {"sha256": sha256(_SOURCE["excerpt"].encode()).hexdigest()}
    jobs = [
        campaigns.section("a", evidence=[hashed]) | {"idempotency_key": "k"},
        campaigns.assembly("b", ["a"], exclusion_list=["c"]),
    ]
    return Target(parse, [_json({"jobs": jobs}), _json(*jobs)])


@target
def _spreadsheets():
    Path("pages").mkdir()
    _saved("pages/Acme.txt", _SOURCE["excerpt"].encode())
    options = SheetOptions("Describe {Vendor}", Path("pages"), skip_missing=True)
    seeds = [
        'ref,Vendor,Note\nAcme,Acme,"a, ""b""\nc"\n',
        "\ufeffsep=;\r\nVendors in 2026;\r\n;\r\nVendor;Land\r\nAcme;Österreich\r\n",
        "Vendor\tLand\t\nAcme\tNorge\t\n",
    ]
    return Target(
        lambda data: _accepted(read_jobs(_saved("jobs.csv", data), options, ["note"])),
        [seed.encode() for seed in seeds],
    )


@target
def _pages():
    seed = (
        b"<!DOCTYPE html><html><?x?><![if x]><!-- c --><script>a<b</script><p hidden>a<p>10<sup>2"
        b"</sup> &amp; &#233;&#x41; <del>b</del><pre> c\n</pre><table><tr><td style='display:none'>"
        b'd<td>e</table><a href="?a=&#49;">f</a><br/>'
    )
    return Target(lambda data: visible_text(data.decode(errors="replace")).encode(), [seed])


@target
def _schemas():
    def parse(data):
        contract = OwnContract(_document(data, canonical=True))
        contracts.own_wire_schema(contract.schema)
        contract.problems(json.loads(json.dumps(_OWN_RESULT)))

    return Target(parse, [_json(_SCHEMA)])


@target
def _configuration():
    def parse(data):
        file = _saved("ralph.toml", data)
        with suppress(RalphError):
            workspace.find_ledger(file).resolve()
        load_config(file)

    seed = b"""db = "a.db"\nretain_days = 1
[run]\nmax_usd = 1.5\nmax_calls = 3\ntimeout = 2.5\npatience = 0
[policy]\npass_risk = 0.2\nmax_attempts = 2
[tiers.t1]\nprovider = "openai"\nmodel = "m"\nmax_tokens = 100\nprice = { input = 0.1, output = 1 }
[anchors]\nfolder = "anchors"\ntsa = "https://example.invalid/"\nevery = 60
[kinds.clauses]\nprompt = "p.md"\nschema = "s.json"\ngated = true\n"""
    return Target(parse, [seed])


@target
def _corpora():
    corpus = json.loads(prompts.read("calibration.json"))
    cases = sorted(corpus["cases"], key=lambda case: -len(json.dumps(case)))
    shortest = {(c["label"].get("flawed"), bool(c.get("dependencies"))): c for c in cases}
    seed = _json(corpus | {"cases": list(shortest.values())})
    return Target(lambda data: read_corpus(data, "corpus.json").digest(), [seed])


@target
def _briefs():
    def read(**named):
        read_brief(Path.cwd(), **named).model_dump_json()

    def parse(data):
        file = _saved("brief", data)
        _any_of(lambda: read(plan=file), lambda: read(state=file))

    markdown = (
        b"# Plan\n## Acceptance criteria\n- [ ] It works\n  1. well\n> - and fast\n\n"
        b"| a | b |\n|---|---|\n| c | d |\n\n**Out of scope:** docs\nConstraints:\n```\nx\n```\n"
        b"Non-goals\n---\n- **Decision boundaries:**\n  - none\n\n[a]: <b> 'c'\n<div>\n"
    )
    state = {"acceptance_criteria": ["a", {"text": "b"}], "non_goals": "c", "consumed_by": []}
    return Target(parse, [markdown, _json(state)])


@target
def _loop_verdicts():
    questions = numbered(Kind.CRITERION, ["a"]) + numbered(Kind.CONSTRAINT, ["b"])
    verdict = {
        "criteria": [{"id": "AC-1", "status": "pass", "evidence": 'It says "}".'}],
        "boundaries": [{"id": "c-1", "violated": "no", "evidence": "Untouched."}],
        "summary": "Done.",
        "verdict": "pass",
    }
    return Target(
        lambda data: read_verdict(_text(data), questions).model_dump_json(),
        [_json(verdict), b"I looked.\n```json\n" + _json(verdict) + b"\n```\n"],
    )


@target
def _agent_streams():
    """No error at all may come out of these: whatever an agent prints is an outcome."""

    def parse(data):
        claude, codex = ClaudeStream(str.encode), CodexStream(str.encode)
        for stream in (claude, codex):
            lines = Lines(stream.read)
            lines.add(data)
            lines.flush()
        printed = data.decode(errors="replace")
        ran = Finished(len(data) % 2, False, printed, printed, 1)
        for result in (claude.result(ran), codex.result(ran, datetime(2026, 1, 1, tzinfo=UTC))):
            result.model_dump_json()

    action = {"type": "tool_use", "name": "Bash", "input": {"command": "make"}}
    ending = {"type": "result", "is_error": False, "num_turns": 1, "result": "Done."}
    ending |= {"total_cost_usd": 0.1, "modelUsage": {"m": {"inputTokens": 1, "outputTokens": 2}}}
    ending |= {"structured_output": {"a": 1}, "permission_denials": [{"tool_name": "Bash"}]}
    change = {"type": "file_change", "status": "failed", "changes": [{"path": "a.py"}]}
    capped = "You've hit your usage limit. Try again at Dec 31st, 9999 11:58 PM."
    seeds = [
        _json({"type": "assistant", "message": {"content": [action]}}, ending),
        _json(
            {"type": "system", "subtype": "api_retry", "error_status": 401, "attempt": 3},
            {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 9}},
            {"type": "result", "is_error": True, "api_error_status": 429, "errors": ["Capped."]},
        ),
        _json(
            {"type": "turn.started"},
            {"type": "item.started", "item": change},
            {"type": "item.completed", "item": change},
            {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}},
            {"type": "turn.completed", "usage": {"input_tokens": 3, "output_tokens": 1}},
        ),
        _json({"type": "turn.failed", "error": {"message": capped}}) + b"\nerror=patch rejected",
    ]
    return Target(parse, seeds)


@target
def _legacy_states():
    state = {"active": True, "current_phase": "verify", "iteration": 2, "max_iterations": 10.0}
    state |= {"task": "Fix it", "started_at": "2026-04-05T10:00:00Z", "completed_at": None}
    return Target(lambda data: legacy.read_state(_document(data), "state.json"), [_json(state)])
