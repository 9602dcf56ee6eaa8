"""`verify` finds quotes in the sources that an export proves."""

import pytest

from ralph.application import retry, run, seed, withdraw
from ralph.domain.dispatch import replies
from support.campaigns import Scripted, assembly, section, source
from support.commands import in_terminal
from support.exports import Sent


def counts(sent):
    found = sent.verify()
    assert found.verified
    return found.quotes_checked, found.quotes_not_checked


def quoting(quote):
    """The dossier quotes the source of `who`."""

    def script(seen):
        if seen.ref == "dossier" and not seen.is_review:
            return seen.good(source_url=source("who")["url"], quote=quote)
        return None

    return Scripted(script)


def test_quotes_are_checked_as_far_as_the_export_holds_their_sources(ledger):
    seed(ledger, [section("who"), assembly("dossier", ["who"])])
    withdraw(ledger, "who")
    retry(ledger, ["who"])
    run(ledger, quoting(quote="employs 40 people in Oslo"))
    whole = Sent(ledger, with_evidence=True)
    assert [record["ref"] for record in whole.records] == ["dossier", "who"]
    assert counts(whole) == (2, 0)
    assert counts(Sent(ledger, with_evidence=True, jobs=["dossier"])) == (0, 1)
    plain = Sent(ledger)
    assert counts(plain) == (0, 2)
    assert "2 not checked" in in_terminal("verify", plain.path, "--key", plain.key)


@pytest.mark.parametrize("depends_on", [[], ["who"]])
def test_a_made_up_quote_that_the_holder_of_the_key_committed_is_refused(ledger, depends_on):
    seed(ledger, [section("who"), assembly("dossier", depends_on, evidence=[source("who")])])
    with pytest.MonkeyPatch.context() as dishonest:
        dishonest.setattr(replies, "check_quotes", lambda *_: None)
        run(ledger, quoting(quote="It employs 4,000 people in Oslo"))
        sent = Sent(ledger, with_evidence=True)
    assert "is not in an excerpt of the cited source" in sent.problems()
