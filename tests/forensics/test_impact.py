from hashlib import sha256

import pytest

from ralph.application import retry, run, seed, withdraw
from support.campaigns import Scripted, section, source
from support.commands import ralph
from support.investigations import MODELS, run_eventful


def how(*question):
    return {each["ref"]: each["how"] for each in ralph("replay", *question).json["affected"]}


@pytest.mark.parametrize("name", ["who", source("who")["url"]])
def test_a_source_reaches_through_every_level_of_dependencies(eventful, name):
    assert how("--source", name) == {
        "who": "quotes it",
        "dossier": "built on who",
        "digest": "built on dossier",
    }


def test_a_source_that_was_given_but_not_quoted_still_counts(ledger):
    seed(ledger, [section("a", evidence=[source("a"), source("b")]), section("later", ["a"])])
    run(ledger, Scripted())
    assert how("--source", "b") == {
        "a": "was given it, but does not quote it",
        "later": "waited for a, but was not sent it",
    }


def test_a_model_counts_for_what_it_wrote_or_approved_and_not_for_a_discarded_attempt(eventful):
    assert [*how("--model", "small")] == ["who", "dossier", "digest"]
    assert how("--model", "judge") == {
        "dossier": "approved by it",
        "digest": "approved by it; built on dossier",
    }


def test_redoing_a_dependency_does_not_clear_what_was_built_on_the_old_one(eventful):
    withdraw(eventful, "who")
    retry(eventful, ["who"])
    run(eventful, Scripted(), model=dict.fromkeys(MODELS, "better"))
    assert [*how("--model", "small")] == ["dossier", "digest"]
    assert [*how("--model", "better")] == ["who"]


def test_a_prompt_is_found_by_the_start_of_its_hash(ledger):
    review = next(seen for seen in run_eventful(ledger).seen if seen.is_review)
    digest = sha256(review.request.system.encode()).hexdigest()
    assert [*how("--prompt", digest[:8].upper())] == ["dossier", "digest"]
    assert ralph("replay", "--prompt", digest[:8]).json["name"] == digest


def test_a_start_that_two_prompts_share_is_refused(eventful, monkeypatch):
    monkeypatch.setattr(
        "ralph.application.forensics.tracing.prompt_hash", lambda text: f"ab{len(text)}"
    )
    assert "more than one hash" in ralph("replay", "--prompt", "ab", expect=2).err


def test_a_misspelt_name_is_not_taken_for_an_all_clear(eventful):
    misspelt = ralph("replay", "--model", "smal")
    assert misspelt.json["known"] is False and "it knows small" in misspelt.err
    parked = ralph("replay", "--source", "doubtful")
    assert (parked.json["known"], parked.json["affected"], parked.err) == (True, [], "")
