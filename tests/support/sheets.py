"""Spreadsheets with their folders of pages, and a model that writes notes on them."""

import json
from pathlib import Path

from support.campaigns import verdict
from support.commands import ralph

TASK = "Write a note on {Vendor}"


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_pages(*vendors):
    for vendor in vendors:
        write(f"pages/{vendor}/about.txt", f"{vendor} was founded in 1999 in Oslo.")


def seed_sheet(*more, task=TASK, **options):
    return ralph("seed", "vendors.csv", "--task", task, "--sources", "pages", *more, **options)


def write_note(request):
    """Quotes the first line of the first source, or else what a dependency quotes."""
    message = json.loads(request.user)
    if "work_product" in message:
        return verdict()
    if evidence := message.get("evidence"):
        line = evidence[0]["excerpt"].split("\n")[0]
        cited = {"statement": line, "source_url": evidence[0]["url"], "quote": line}
        claim = cited | {"confidence": "HIGH", "source_type": "company"}
    else:
        claim = message["dependency_results"][0]["result"]["RESULT"]["claims"][0]
    note = {"markdown": claim["statement"], "claims": [claim], "not_disclosed": []}
    return json.dumps({"RESULT": note, "CONFIDENCE": 0.9})


def campaign_of(ledger):
    with ledger.transaction() as transaction:
        return transaction.campaign


def stored(ledger, ref, part="payload"):
    """The payload, row or result of a ref's newest job."""
    with ledger.transaction() as transaction:
        job = transaction.campaign.named(f"ref:{ref}")
        return json.loads(transaction.content(getattr(job, part)).body)
