import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph.domain.dispatch.calls import Rejected
from ralph.domain.dispatch.contracts import own_wire_schema
from ralph.domain.dispatch.own_contract import OwnContract
from ralph.domain.dispatch.replies import read_result
from support.campaigns import section, verdict
from support.commands import ralph, write_manifest
from support.model_server import ModelServer
from support.needs import ROOT
from support.sheets import stored, write

EVIDENCE = {"evidence": [{"url": "file:a.txt", "excerpt": "Either party may end this agreement."}]}
TEXT = {"type": "string"}


def holding(schema, **more):
    return {"type": "object", "properties": {"x": schema}, **more}


def judged(schema, result):
    reply = json.dumps({"RESULT": result, "CONFIDENCE": 1})
    try:
        checked = read_result(reply, "own", EVIDENCE, (), 12, OwnContract(schema))
    except Rejected as rejected:
        return f"{rejected.defect}: {rejected}"
    return json.loads(checked.body)["RESULT"]


def extract(request):
    """Its first attempt invents a quote."""
    if "work_product" in request.message:
        return verdict()
    [page] = request.message["evidence"]
    honest = "retry_brief" in request.message
    quote = page["excerpt"].splitlines()[2] if honest else "The client owes nothing at all."
    clause = {"topic": "termination", "summary": "It can end.", "notice_days": None}
    result = {"clauses": [clause | {"source_url": page["url"], "quote": quote}], "absent": []}
    return json.dumps({"RESULT": result, "CONFIDENCE": 0.9})


def run_against(server):
    return ralph("run", "--provider", "openai", "--base-url", server.url, "--model", "m").json


@pytest.fixture
def clauses():
    shutil.copytree(ROOT / "examples/clauses", ".", dirs_exist_ok=True)
    task = "Extract the clauses agreed with {Counterparty}"
    ralph("seed", "contracts.csv", "--kind", "clauses", "--task", task, "--sources", "contracts")


@pytest.mark.parametrize("gone", [["clauses.md", "clauses.schema.json"], ["ralph.toml"]])
def test_a_kind_runs_gated_with_quotes_checked_after_its_files_are_gone(clauses, ledger, gone):
    for name in gone:
        Path(name).unlink()
    with ModelServer(extract) as server:
        ran = run_against(server)
    assert (ran["status_counts"], ran["calls_used"]) == ({"committed": 2}, 6)
    assert server.requests[0].system.startswith("You extract clauses")
    briefs = [request.message.get("retry_brief") for request in server.requests]
    assert ["is not in an excerpt" in b["rejected_reply"] for b in briefs if b] == [True, True]
    assert ralph("audit").json["clean"]


def test_old_results_audit_clean_under_the_schema_of_their_time(clauses):
    with ModelServer(extract) as server:
        run_against(server)
        write("clauses.schema.json", json.dumps(holding(TEXT, required=["x"])))
        write("clauses.md", "Charge $5 for ${x}.")
        ralph("enqueue", "--kind", "clauses", "--payload", '{"task": "x"}')
    replies = {False: '{"RESULT": {"x": "y"}, "CONFIDENCE": 1}', True: verdict()}
    with ModelServer(lambda request: replies["work_product" in request.message]) as server:
        assert run_against(server)["status_counts"] == {"committed": 3}
    assert server.requests[0].system.startswith("Charge $5 for ${x}.")
    write("clauses.schema.json", "not JSON")
    assert ralph("audit").json["clean"]


def test_an_ungated_kind_takes_one_call_and_its_files_are_beside_the_settings(ledger, monkeypatch):
    write("conf/ralph.toml", '[kinds.tag]\nprompt = "p.md"\nschema = "s.json"\ngated = false')
    write("conf/p.md", "Tag it.")
    write("conf/s.json", json.dumps(holding(TEXT)))
    monkeypatch.setenv("RALPH_CONFIG", "conf/ralph.toml")
    ralph("seed", write("rows.csv", "Id,Text\nt1,Late\n"), "--kind", "tag", "--task", "{Text}")
    with ModelServer(lambda _: '{"RESULT": {"x": null}, "CONFIDENCE": 1}') as server:
        assert run_against(server)["calls_used"] == 1
    assert stored(ledger, "t1", "result")["RESULT"] == {}
    assert ralph("audit").json["clean"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('[kinds.clauses]\nprompt = "typo.md"', "typo.md: No such file"),
        ('[kinds.clause]\nprompt = "clauses.md"', "kinds.clause needs both prompt and schema"),
        ('[kinds.note]\nprompt = "clauses.md"', "kinds.note is built in"),
        ("[kinds.note]\ngated = false", "always reviewed"),
        ('[kinds.clauses]\ntier = "t3"', "kinds.clauses.tier should be 't1' or 't2'"),
        ('[kinds."a b"]', "should be named with"),
    ],
)
def test_a_mistake_in_a_kinds_settings_is_named(clauses, settings, cause):
    write("ralph.toml", settings)
    assert cause in ralph("seed", write_manifest([]), expect=2).err


DOUBLING = {
    f"d{n}": {"type": "object", "properties": {k: {"$ref": f"#/$defs/d{n + 1}"} for k in "abcd"}}
    for n in range(6)
} | {"d6": TEXT}


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        (holding({"$ref": "other.json"}), "nothing is ever fetched"),
        (holding({"$dynamicRef": "#x"}), "not supported"),
        (holding({"$ref": "#/$defs/a"}, **{"$defs": {"a": {"$ref": "#/$defs/a"}}}), "to itself"),
        (holding({"$ref": "#/$defs/d0"}, **{"$defs": DOUBLING}), "more than 500 parts"),
        (holding({"$ref": "#/$defs/lost"}), "which is not in $defs"),
        (holding(TEXT | {"pattern": "(?=a)"}), "x.pattern should be a regular expression"),
        (holding(TEXT | {"maxLenght": 3}), "did you mean maxLength?"),
        (holding({"type": "text"}), "properties.x.type is not valid"),
        (holding({"type": "array"}), "needs items"),
        (holding({"type": "object"}), "needs properties"),
        (holding({"enum": []}), "plain values"),
        (holding(True), "gives a type"),
        (holding(TEXT, required=["y"]), "requires 'y'"),
        (TEXT, "at the top"),
        ([], "should be a JSON object"),
    ],
)
def test_a_schema_that_cannot_be_used_is_refused_with_the_place(clauses, schema, cause):
    write("clauses.schema.json", json.dumps(schema))
    assert cause in ralph("seed", write_manifest([]), expect=2).err


def test_a_reference_to_a_server_is_refused_and_never_fetched(clauses):
    with ModelServer(lambda _: "{}") as server:
        write("clauses.schema.json", json.dumps(holding({"$ref": f"{server.url}/s.json"})))
        assert "nothing is ever fetched" in ralph("seed", write_manifest([]), expect=2).err
    assert not server.requests


def test_the_wire_schema_has_only_what_every_provider_accepts():
    members = {
        "n": {"type": "integer", "minimum": 1, "description": "How many."},
        "tags": {"type": "array", "items": {"enum": ["a", None]}, "uniqueItems": True},
    }
    schema = {"type": "object", "title": "T", "properties": members, "required": ["tags"]}
    null = {"type": "null"}
    assert own_wire_schema(OwnContract(schema).schema)["properties"]["RESULT"] == {
        "type": "object",
        "properties": {
            "n": {"anyOf": [{"type": "integer"}, null], "description": "How many."},
            "tags": {
                "type": "array",
                "items": {"anyOf": [{"type": "string", "enum": ["a"]}, null]},
            },
        },
        "required": ["n", "tags"],
        "additionalProperties": False,
    }


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "integer", "maximum": 5}, 5, 6),
        ({"type": "number", "multipleOf": 0.01}, 19.99, 19.995),
        (TEXT | {"format": "date"}, "2026-02-28", "2026-02-30"),
        (TEXT | {"pattern": "^(a+)+$"}, "aaa", "a" * 5_000 + "!"),
        (
            {"type": "array", "items": {"anyOf": [TEXT] * 9 + [{"type": "number"}]}},
            [1],
            [1] * 29_000,
        ),
        (
            {"type": "array", "items": holding({"type": "number"}), "uniqueItems": True},
            [{"x": n} for n in range(5_000)],
            [{"x": 1}, {"x": 1.0}],
        ),
        (holding(TEXT), {"more": [[]]}, {"more": json.loads("[" * 240 + "]" * 240)}),
    ],
    ids=["bound", "decimal", "date", "backtracking", "huge", "unique", "deep"],
)
def test_the_whole_schema_is_enforced_here_in_bounded_time(schema, good, bad):
    assert judged(holding(schema), {"x": good}) == {"x": good}
    assert judged(holding(schema), {"x": bad}).startswith("contract_broken: RESULT")


@pytest.mark.parametrize(
    ("url", "quote", "outcome"),
    [
        ("file:a.txt", "may end this agreement", "{'"),
        (None, None, "{'"),
        ("file:a.txt", "may never end this", "quote_not_found"),
        ("file:b.txt", "may end this agreement", "unknown_source"),
        (None, "may never end this", "contract_broken"),
        ("file:a.txt", ["may never end this"], "contract_broken"),
    ],
)
def test_any_object_with_a_source_and_a_quote_is_checked(url, quote, outcome):
    loose = {"type": ["string", "array", "null"], "items": TEXT}
    cited = {"type": "object", "properties": {"source_url": loose, "quote": loose}}
    schema = holding({"type": "array", "items": holding(cited)})
    result = {"x": [{"x": {"source_url": url, "quote": quote}}]}
    assert str(judged(schema, result)).startswith(outcome)


NAMES = st.sampled_from(["x", "quote", "source_url", "sources"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner),
    max_leaves=8,
)


@given(st.dictionaries(NAMES, VALUES))
def test_any_reply_is_a_result_or_a_named_rejection(result):
    number = {"type": "number", "multipleOf": 0.5}
    either = {"anyOf": [number, {"type": "array", "items": number, "uniqueItems": True}]}
    outcome = judged(holding(either), result)
    assert isinstance(outcome, str) or outcome == {k: result[k] for k in outcome}


def test_built_in_kinds_do_not_import_jsonschema():
    code = (
        "import sys; from ralph.application import Ledger, audit, seed;"
        "seed(Ledger(), 'jobs.json'); audit(Ledger()); print('jsonschema' in sys.modules)"
    )
    write_manifest([section("a")])
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
