"""A small campaign with something of everything in it, to look back on."""

from ralph.application import CallFailed, Failure, Tier, run, seed
from support.campaigns import Scripted, assembly, section, verdict

MODELS = {Tier.T1: "small", Tier.T2: "large", Tier.T3: "judge"}
ISSUE = "The founding year is not explained."


def eventful_jobs():
    return [
        section("who"),
        section("where"),
        section("doubtful"),
        assembly("dossier", ["who", "where"]),
        assembly("digest", ["dossier"]),
        assembly("stranded", ["doubtful"]),
    ]


def eventful_script():
    """`where` escalates, `doubtful` parks, and `dossier` is sent back once."""
    reviews = []

    def script(seen):
        if seen.is_review:
            reviews.append(seen.ref)
            first = seen.ref == "dossier" and reviews.count("dossier") == 1
            return verdict("FAIL", 0.8, [ISSUE]) if first else None
        if seen.ref == "doubtful" or (seen.ref == "where" and not seen.brief):
            return seen.good(confidence=0.2)
        if seen.brief.get("critical_issues"):
            return seen.good(statement="It dates from 1999.")
        return None

    return script


def run_eventful(ledger):
    seed(ledger, eventful_jobs())
    client = Scripted(eventful_script())
    run(ledger, client, model=MODELS, concurrency=1)
    ledger.close()
    return client


HOSTILE = (
    "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"
    "</dialog>{{ 7*7 }}[bold red]loud[/] \x1b]0;title\x07\x1b[2J\x9b31m\u202eend"
)


def run_hostile(ledger):
    """`HOSTILE` as a task, an excerpt, a claim, a critic's issue, a raw reply and an error."""
    evidence = [{"source_id": "<i>[b]", "url": "https://a.invalid/", "excerpt": HOSTILE}]
    jobs = [assembly("<b>[red]x", evidence=evidence, task=HOSTILE), section("garbled")]
    seed(ledger, [*jobs, section("refused")])

    def script(seen):
        if seen.ref == "refused":
            return CallFailed(Failure.REQUEST_REFUSED, HOSTILE)
        if seen.ref == "garbled":
            return HOSTILE
        if seen.is_review:
            again = seen.message["work_product"]["claims"][0]["statement"] != HOSTILE
            return None if again else verdict("FAIL", 0.9, [HOSTILE])
        return seen.good(statement=HOSTILE + "!" * bool(seen.brief))

    run(ledger, Scripted(script), concurrency=1)
    ledger.close()
