"""Inputs that are as awkward as we could make them. Each case returns the work to be measured.

`GROWING` has a case and its largest size, and so has `BOUNDED`, where the cost is a product of two
sizes that a limit cuts short. `PAST` has a case and the words of its refusal.
"""

import json
import re
from collections import deque
from functools import partial
from pathlib import Path

from ralph.adapters import trust_file, workspace
from ralph.adapters.demo import reading, scout
from ralph.adapters.export import page, spreadsheet
from ralph.adapters.html_text import visible_text
from ralph.adapters.loop.agents import claude, codex
from ralph.adapters.loop.briefs import read_brief
from ralph.adapters.providers.scrubbing import Scrubber
from ralph.application import Reply
from ralph.application.dispatch.sheet_jobs import SheetOptions, read_jobs
from ralph.domain import secrets
from ralph.domain.dispatch import evidence, replies
from ralph.domain.dispatch.own_contract import OwnContract
from ralph.domain.loop import recording, weakening
from ralph.projections.replay.quotes import claims_in
from support import campaigns, commands
from support.fuzz_targets import TARGETS, RalphError

MB = 1_000_000
URL = "file:a"
# Two accents that normal form must sort, which Python does in quadratic time.
MARKS = "\u0301\u0316"


def filled(unit, size, before="", after=""):
    """About `size` bytes, and no more."""
    return before + unit * ((size - len(before + after)) // len(unit.encode())) + after


def counted(template, size, before="", after=""):
    units = (template.replace("#", f"{n:06}") for n in range(size // (len(template) + 5) - 20))
    return before + "".join(units) + after


def fed(name, make, *shape):
    """To one of the fuzz targets."""
    unit, *ends = shape
    return lambda size: partial(TARGETS[name]().parse, make(unit, size, *ends).encode())


def called(work, make, *shape):
    unit, *ends = shape
    return lambda size: partial(work, make(unit, size, *ends))


def saved(name, text):
    Path(name).write_text(text)
    return Path(name)


def _plan(text):
    read_brief(Path.cwd(), plan=saved("plan.md", text))


def _sheet(text):
    batch = read_jobs(saved("jobs.csv", text), SheetOptions("Do {ref}", kind="own"), ["own"])
    if batch.problems:
        raise RalphError(batch.problems[-1])


def _toml(text):
    workspace.read_config(saved("ralph.toml", text))


def _payload(excerpt):
    return {"task": "t", "evidence": [{"source_id": "a", "url": URL, "excerpt": excerpt}]}


def _note(text, excerpt="a b c"):
    replies.screen(Reply(text))
    replies.read_result(text, "note", _payload(excerpt), [], 1)


def _quoting(excerpt, quotes):
    terse = {"statement": "s", "source_type": "t"}
    claims = [campaigns.claim({"url": URL, "excerpt": each}, **terse) for each in quotes]
    result = {"markdown": "m", "claims": claims, "not_disclosed": []}
    return partial(_note, json.dumps({"RESULT": result, "CONFIDENCE": 1}), excerpt)


def _late_quotes(size):
    quotes = [f"the the {n:05} the" for n in range(size // 200)]
    return filled("the ", size, after=" ".join(quotes)), quotes


def _shown_quotes(size):
    """As many as the evidence check lets through."""
    excerpt, quotes = _late_quotes(size)
    result = [{"source_url": URL, "quote": each} for each in quotes[: size // 1000]]
    return partial(claims_in, result, _payload(excerpt)["evidence"])


def _near_misses(size):
    quote = filled("aa ", size // 100, "a ", "a")
    return _quoting(filled("aa ", size // 100 + 580) + ". " + quote, [quote] * 190)


def _one_url_many_times(size):
    sources = evidence.Sources([(URL, filled("the ", size))])
    return partial(sources.check, [URL] * (size // 25), "the the the end", "here")


def _loose_result(size):
    choices = [{"type": "string", "maxLength": n} for n in range(200)]
    schema = {"type": "object", "properties": {"a": {"type": "array", "items": {"anyOf": choices}}}}
    return partial(OwnContract(schema).problems, {"a": ["é" * (size // 10)] * 5})


def _schema(text):
    OwnContract(json.loads(text))


_CLAIMS = '{"CONFIDENCE":1,"RESULT":{"markdown":"m","not_disclosed":[],"claims":['
_JOB = '{"ref":"#","kind":"note","payload":{"task":"Describe it"}}'
_EVIDENCE = '{"jobs":[{"ref":"a","kind":"note","payload":{"task":"t","evidence":['
_CRITERIA = "## Acceptance criteria\n"
_CLAIM = json.dumps(campaigns.claim({"url": URL, "excerpt": "a b c"}))

GROWING = {
    "reply, sound claims": (called(_note, filled, f"{_CLAIM},", _CLAIMS, f"{_CLAIM}]}}}}"), MB),
    "reply, empty claims": (called(_note, filled, "{},", _CLAIMS, "{}]}}"), 2 * MB),
    "reply, fewer empty claims": (called(_note, filled, "{},", _CLAIMS, "{}]}}"), 89_000),
    "reply, numbers": (called(_note, filled, "1,", _CLAIMS, "1]}}"), 2 * MB),
    "reply, unknown keys": (called(_note, counted, '"#":1,', "{", '"a":1}'), 2 * MB),
    "reply, escapes": (called(_note, filled, "\\n", '"', '"'), 2 * MB),
    "reply, failing every choice of a schema": (_loose_result, 2 * MB),
    "quotes, near misses": (_near_misses, MB),
    "quotes, piled accents": (called(evidence.fold, filled, MARKS, "a"), 2 * MB),
    "response, many blocks": (
        fed("provider_responses", filled, "{},", '200\n\n{"content":[', "1]}"),
        8 * MB,
    ),
    "verdict, empty answers": (fed("loop_verdicts", filled, "{},", '{"criteria":[', "{}]}"), MB),
    "verdict, braces": (fed("loop_verdicts", filled, '\\"}'), MB),
    "stream, short lines": (fed("agent_streams", filled, '{"type":"assistant"}\n'), MB),
    "manifest, sound jobs": (fed("manifests", counted, f"{_JOB}\n"), 2 * MB),
    "manifest, empty jobs": (fed("manifests", filled, "{},", '{"jobs":[', "{}]}"), 4 * MB),
    "manifest, empty evidence": (fed("manifests", filled, "{},", _EVIDENCE, "{}]}}]}"), 4 * MB),
    "sheet, sound rows": (called(_sheet, counted, "#,Acme,Oslo\n", "ref,a,b\n"), MB),
    "sheet, wide and long": (
        lambda size: partial(_sheet, counted("c#,", size, "ref,", "\n") + counted("#\n", size)),
        100_000,
    ),
    "sheet, piled accents": (called(_sheet, filled, MARKS, "ref,a\nb,"), 250_000),
    "page, tags": (called(visible_text, filled, "<p>Some <b>words</b> here.</p>"), 2 * MB),
    "page, open tags": (called(visible_text, filled, "<a "), 2 * MB),
    "page, open quotes": (called(visible_text, filled, "<a b='"), 2 * MB),
    "page, open comments": (called(visible_text, filled, "<!--a>"), 2 * MB),
    "page, open end tags": (called(visible_text, filled, "</a "), 2 * MB),
    "page, spaces in a tag": (called(visible_text, filled, " ", "<a b", "\0"), 2 * MB),
    "page, ampersands": (called(visible_text, filled, "&a"), 2 * MB),
    "page, long number": (called(visible_text, filled, "9", "&#"), 2 * MB),
    "toml, many keys": (called(_toml, counted, "k# = 1\n"), MB),
    "toml, unknown settings": (fed("configuration", counted, "k#=1\n", "[run]\n"), MB),
    "toml, dotted key": (called(_toml, filled, "a.", "", "a = 1"), MB),
    "schema, repeated objects": (
        called(_schema, counted, '{"#":1},', '{"required":[', "1]}"),
        200_000,
    ),
    "schema, large patterns": (
        called(_schema, counted, '"#":{"pattern":"\\\\w{150}#"},', '{"$defs":{', '"a":{}}}'),
        200_000,
    ),
    "schema, many parts": (called(_schema, filled, "{},", '{"anyOf":[', "{}]}"), 200_000),
    "brief, criteria": (
        called(_plan, counted, "- It passes check # of the suite, every time.\n", _CRITERIA),
        2 * MB,
    ),
    "brief, paragraphs": (called(_plan, filled, "a:\n\n", _CRITERIA), 2 * MB),
    "brief, fewer paragraphs": (called(_plan, filled, "a:\n\n", _CRITERIA), 79_000),
    "brief, references": (called(_plan, filled, "[a\n", _CRITERIA), 59_000),
    "brief, quotes in quotes": (called(_plan, filled, ">" * 90 + "a\n\n", _CRITERIA), 900_000),
    "brief, wide tables": (
        called(_plan, filled, "|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250 + "\n"),
        100_000,
    ),
    "brief, empty lines": (called(_plan, filled, "\n", _CRITERIA), 2 * MB),
    "note as HTML, prose": (
        called(page._markdown, filled, "Some *words* here, and more.\n\n"),
        200_000,
    ),
    "note as HTML, emphasis": (called(page._markdown, filled, "*a _b "), 200_000),
    "note as HTML, punctuation": (called(page._markdown, filled, "a&"), 200_000),
}

BOUNDED = {
    "quotes, thousands at the end": (lambda size: _quoting(*_late_quotes(size)), MB // 2 + MB // 3),
    "quotes, one URL many times": (_one_url_many_times, MB),
    "quotes, shown in replay": (_shown_quotes, MB),
    "brief, quotes that look ahead": (called(_plan, filled, "> # a\nb\n"), 2 * MB),
    "note as HTML, backticks": (
        lambda size: partial(page._markdown, "".join("`" * n + " " for n in range(size))),
        600,
    ),
    "schema, unequal objects": (
        called(_schema, counted, '{"#":1},', '{"required":[', "1]}"),
        32_000,
    ),
    "schema, fifty large patterns": (
        called(_schema, counted, '"#":{"pattern":"\\\\w{150}#"},', '{"$defs":{', '"a":{}}}'),
        2_200,
    ),
}


def _command(name, size, *arguments):
    """A real command on a sparse file."""

    def prepare():
        with Path(name).open("wb") as file:
            file.truncate(size + 1)
        for other, text in {"a.jsonl": "", "b.csv": "ref\na\n"}.items():
            if other != name:
                saved(other, text)
        return work

    def work():
        ran = commands.ralph(*arguments, expect=None)
        if ran.code:
            raise RalphError(ran.err + ran.out)

    return prepare, f"limit of {size:,} bytes"


def _past(case, size, words):
    return partial(case, size), words


def _long_line():
    TARGETS["exports"]()
    return _command("results.jsonl", 128 * MB, "verify", "results.jsonl")[0]()


def _deep_payload():
    job = _JOB[:-2] + ',"a":' + "[" * 200 + "]" * 200 + "}}"
    return partial(TARGETS["manifests"]().parse, f'{{"jobs":[{job}]}}'.encode())


def _screened(text):
    raise replies.screen(Reply(text))[1]


PAST = {
    "manifest": _command("a.json", 256 * MB, "seed", "a.json"),
    "JSON Lines": _command("a.jsonl", 256 * MB, "seed", "a.jsonl"),
    "sheet": _command("a.csv", 256 * MB, "seed", "a.csv", "--task", "t", "--sources", "."),
    "page": _command("a.html", 20 * MB, "seed", "b.csv", "--task", "t", "--sources", "."),
    "ralph.toml": _command("ralph.toml", MB, "status"),
    "trust file": _command("t.toml", MB, "verify", "a.jsonl", "--trust", "t.toml"),
    "key file": _command("key", 4096, "verify", "a.jsonl", "--key", "key"),
    "envelope": _command("a.jsonl.dsse.json", 64 * MB, "verify", "a.jsonl"),
    "line of an export": (_long_line, "a line is over the limit"),
    "corpus": _command("c.json", 64 * MB, "calibrate", "--corpus", "c.json", "--observations", "o"),
    "payload's file": _command(
        "p.json", 10 * MB, "enqueue", "--kind", "note", "--payload-file", "p.json"
    ),
    "timestamp roots": (
        lambda: partial(trust_file.read_roots, saved("r", "a" * 2 * MB)),
        "limit of 1,000,000",
    ),
    "dependencies": _past(
        fed("manifests", counted, '"#",', '{"jobs":[' + _JOB[:-1] + ',"depends_on":[', '"a"]}]}'),
        MB,
        "at most 6000",
    ),
    "sources": _past(
        fed("manifests", filled, "{},", _EVIDENCE, "{}]}}]}"), 200_000, "at most 25000"
    ),
    "faults": _past(fed("manifests", filled, "{},", '{"jobs":[', "{}]}"), MB, "ref is missing"),
    "steps of a brief": _past(
        called(_plan, filled, "- a\n", _CRITERIA), 200_000, "too many paragraphs"
    ),
    "brief": _past(called(_plan, filled, "a"), 3 * MB, "limit of 2,000,000"),
    "brief's items": _past(called(_plan, filled, "a", _CRITERIA), MB, "over 450,000"),
    "reply": _past(called(_screened, filled, "a"), 8 * MB, "over 2,000,000"),
    "nesting of JSON": _past(called(_note, filled, "["), 2 * MB, "nested too deeply"),
    "nesting of TOML": _past(called(_toml, filled, "[", "a="), MB, "nested too deeply"),
    "payload": _past(
        fed("manifests", filled, "a", '{"jobs":[' + _JOB[:-3], '"}}]}'),
        9 * MB,
        "limit is 1,000,000",
    ),
    "signed note": _past(fed("signed_notes", filled, "a"), 9 * MB, "at most 1,000,000"),
    "values in a reply": _past(
        called(_note, filled, "{},", _CLAIMS, "{}]}}"), 2 * MB, "over 30,000 values"
    ),
    "values in a verdict": _past(
        fed("loop_verdicts", filled, "{},", '{"criteria":[', "{}]}"), MB, "over 100,000"
    ),
    "values in a statement": _past(
        fed("envelopes", filled, "0,", "[", "0]"), 1_100_000, "over 500,000"
    ),
    "values in a corpus": _past(fed("corpora", filled, "0,", "[", "0]"), 1_100_000, "than 500,000"),
    "values in a schema": _past(
        called(_schema, filled, "{},", '{"anyOf":[', "{}]}"), 200_000, "than 5,000"
    ),
    "nesting of a payload": (_deep_payload, "more than 64 levels"),
    "parts of a TOML key": _past(called(_toml, filled, "a.", "", "a = 1"), MB, "than 32 parts"),
    "parts of a tag": _past(called(visible_text, filled, "a ", "<a ", ">"), 20 * MB, "over 20,000"),
    "columns": _past(called(_sheet, counted, "c#,"), 200_000, "than 1,000 columns"),
    "cell": _past(called(_sheet, filled, "a", "ref\n"), 9 * MB, "over 131,072"),
    "signatures": _past(
        fed("signed_notes", filled, "— a AAAAAAAA\n", "a\n\n"), 900_000, "at most 100"
    ),
}


def patterns():
    """Each expression that is searched for in long text, with what nearly matches it."""
    key = Scrubber("sk-" + "a" * 100)._key
    near_misses = {
        "secrets": (
            secrets._SHAPES,
            8 * MB,
            [
                "sk-",
                " sk-" + ("a" * 19 + "-") * 10,
                "eyJ",
                " eyJ" + "a" * 20 + ".eyJ",
                "-----BEGIN" + "A" * 40,
                "AKIA1111111 ",
                "xoxb-a ",
            ],
        ),
        "the API key": (key, 8 * MB, ["sk-" + "a" * 99, "\\"]),
        "noise in checks": (recording._NOISE, MB, ["1", "1.", "1:", "/tmp"]),
        "names of tests": (weakening._TEST_NAME, MB, ["test", "aTest"]),
        "Codex's rejections": (codex._REJECTION, 64_000, ["error=", "error= rejectedx"]),
        "parts of a check": (claude._SIMPLE_COMMAND, 20_000, ['\\"', '"\\', "'"]),
        "demo sentences": (reading._SENTENCE_BREAK, MB, [" ", ". a"]),
        "demo counts": (reading._COUNT, MB, ["1", "1,", "1 aaaa"]),
        "demo hedges": (reading._HEDGE, MB, ["rumor"]),
        "demo names": (scout._MENTION, MB, ["A-", "Aa "]),
        "demo revenue": (scout._REVENUE, MB, ["sales of ", "sales of a"]),
    }
    anchored = {
        "formulas": (spreadsheet._FORMULA, 2 * MB, [" "]),
        "numbers": (spreadsheet._NUMBER, 2 * MB, ["-1", "1."]),
        "passages": (evidence._WORDS, 2 * MB, ["-", "a"]),
        "unspaced passages": (evidence._UNSPACED_PASSAGE, 2 * MB, ["a"]),
    }
    return {
        f"{name} {unit[:12]!r}": (called(partial(use, pattern), filled, unit), size)
        for use, table in ((_find_all, near_misses), (re.match, anchored))
        for name, (pattern, size, units) in table.items()
        for unit in units
    }


def _find_all(pattern, text):
    deque(pattern.finditer(text), maxlen=0)
