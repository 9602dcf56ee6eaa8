"""No reply can crash a run, and a quote must really be in its source."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph.application import Reply, Usage, audit, run, seed, show
from support.campaigns import Scripted, job, result, section, source

GOOD = result("dossier_section", {"evidence": [source("a")]})
KEY = "sk-ant-" + "Ab3" * 12


def outcome(ledger, spec, answer):
    seed(ledger, [spec])
    run(ledger, Scripted(lambda seen: None if seen.is_review else answer))
    assert audit(ledger).clean
    shown = show(ledger, spec["ref"])
    return shown.reason or shown.status


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("", "empty_reply"),
        ("null", "contract_broken"),
        ("[]", "contract_broken"),
        (f"Here you are: {GOOD}", "invalid_json"),
        (GOOD + GOOD, "invalid_json"),
        (f"```\n```json\n{GOOD}\n```\n```", "invalid_json"),
        (f"<think>unclosed {GOOD}", "invalid_json"),
        ("[" * 100_000, "invalid_json"),
        (GOOD.replace("0.9", "9" * 5000), "invalid_json"),
        (GOOD.replace("0.9", "1e999"), "invalid_json"),
        (GOOD.replace("0.9", "NaN"), "invalid_json"),
        (GOOD.replace("0.9", '"0.9"'), "contract_broken"),
        (GOOD.replace("0.9", "true"), "contract_broken"),
        (GOOD.replace("0.9", "1.1"), "contract_broken"),
        (GOOD.replace("0.9", "1"), "committed"),
        (GOOD.replace("0.9", "-0.0"), "low_confidence"),
        (GOOD.replace("0.9", "1e-300"), "low_confidence"),
        (GOOD.replace('"HIGH"', '["HIGH"]'), "contract_broken"),
        (GOOD.replace('"HIGH"', '"high"'), "committed"),
        (GOOD.replace('"WHO"', "null"), "contract_broken"),
        (GOOD.replace('"WHO"', '" "'), "contract_broken"),
        (GOOD.replace('"WHO"', '"WHO", "extra": 1'), "contract_broken"),
        (GOOD.replace("WHO", "\\ud800"), "invalid_json"),
        (GOOD.replace("WHO", "\ud800"), "invalid_json"),
        (GOOD.replace("WHO", "\\u0000"), "committed"),
        (GOOD.replace("example.invalid", "elsewhere.invalid"), "unknown_source"),
        (GOOD.replace("WHO", "x" * 2_000_001), "reply_too_large"),
        (Reply(GOOD, Usage(-1, 10**30), model="\ud800", request_id="x" * 999), "committed"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_every_odd_reply_ends_in_a_named_state(ledger, answer, expected):
    assert outcome(ledger, section("a"), answer) == expected


@pytest.mark.parametrize("spelling", [KEY, KEY.replace("s", "\\u0073"), f"see\\n{KEY}"])
def test_a_credential_in_a_reply_is_rejected_and_never_stored(ledger, spelling):
    assert outcome(ledger, section("a"), GOOD.replace("WHO", spelling)) == "secret_in_reply"
    ledger.close()
    assert not any(b"Ab3Ab3" in file.read_bytes() for file in Path().glob("ralph.db*"))


EXCERPT = (
    "Zoë\u2019s café said “we are proﬁtable”,\n  with 2.5 million in sales on 10² hectares.\n"
    "東京に本社があり、従業員は四十人です。"
)


@pytest.mark.parametrize(
    ("quote", "expected"),
    [
        ('Zoe\u0308\'s cafe\u0301 said "we are profitable", with', "committed"),
        ("with\u00a02.5   million\tin sales", "committed"),
        ("本社があり、従業員は", "committed"),
        ("Since 1999", "committed"),  # A whole excerpt, however short.
        ("2.5 million", "quote_too_short"),
        ("本社", "quote_too_short"),
        ("in sales on", "quote_too_short"),
        ("\u200b", "quote_too_short"),
        ("5 million in sales", "quote_not_found"),
        ("sales on 102 hectares", "quote_not_found"),
        ("illion in sales on", "quote_not_found"),
        ("With 2.5 Million In Sales", "quote_not_found"),
        ("with 2.5 million ... hectares", "quote_not_found"),
        ("従業員は四十人です。 Since 1999", "quote_not_found"),
        ("founded in 1999 and employs", "quote_not_found"),  # It is in another source.
    ],
)
def test_a_quote_must_be_a_real_passage_of_the_cited_source(ledger, quote, expected):
    cited = source("a") | {"excerpt": EXCERPT}
    evidence = [cited, cited | {"source_id": "short", "excerpt": "Since 1999"}, source("other")]
    answer = result("dossier_section", {"evidence": evidence}, quote=quote)
    assert outcome(ledger, section("a", evidence=evidence), answer) == expected


def shortlist(names, **changes):
    candidate = {
        "url": "https://firm.invalid/",
        **dict.fromkeys(("thesis_fit", "revenue_evidence", "why_missed"), "NOT DISCLOSED"),
        "funding_status": "unknown",
        "sources": [source("s")["url"]],
        "quote": "was founded in 1999",
    }
    candidates = [candidate | {"name": name} | changes for name in names]
    return json.dumps({"RESULT": {"candidates": candidates}, "CONFIDENCE": 0.9})


TWELVE = [f"Firm {n}" for n in range(12)]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (shortlist(TWELVE), "committed"),
        (shortlist(TWELVE[:11]), "under_quota"),
        (shortlist([*TWELVE, " FIRM  3"]), "repeated_name"),
        (shortlist([*TWELVE, "dragon ledger"]), "excluded_name"),
        (shortlist(TWELVE, quote="has twelve offices abroad"), "quote_not_found"),
        (shortlist(TWELVE, sources=["https://elsewhere.invalid/"]), "unknown_source"),
        (shortlist(TWELVE, sources=[]), "contract_broken"),
        (shortlist(TWELVE, url="javascript:alert(1)"), "contract_broken"),
    ],
    ids=range(8),
)
def test_a_scout_needs_its_quota_of_distinct_quoted_candidates(ledger, answer, expected):
    scout = job("s", "scout", exclusion_list=[" Dragon Ledger ", 7])
    assert outcome(ledger, scout, answer) == expected


def test_null_evidence_and_a_null_exclusion_list_do_not_crash_a_run(ledger):
    scout = job("s", "scout", evidence=None, exclusion_list=None)
    assert outcome(ledger, scout, shortlist(TWELVE)) == "unknown_source"


def test_any_damage_to_a_good_reply_leaves_a_clean_ledger_and_a_named_state(ledger):
    answers = []

    @given(st.integers(0, len(GOOD)), st.integers(0, 9), st.text('{}[]",:\\u0-9e.\x00\ud800 n'))
    def collect(start, length, insert):
        answers.append(GOOD[:start] + insert + GOOD[start + length :])

    collect()
    seed(ledger, [section(str(n), evidence=[source("a")]) for n in range(len(answers))])
    counts = run(ledger, Scripted(lambda seen: answers[int(seen.ref)])).status_counts
    assert counts.keys() == {"committed", "needs_human"} and audit(ledger).clean
