"""`replay --job`: the answer first, then how it came about."""

from typing import TYPE_CHECKING

from rich.text import Text

from ...domain.wording import count_of
from ...projections.replay.quotes import Claim
from ...projections.replay.sentence import Tone
from ...projections.replay.story import Cost, Generation, Step, Story
from .narrative import hanging, sentence, stamp, verdict
from .parts import console, facts, heading, say, status_text, text
from .status import spend

if TYPE_CHECKING:
    from ...application.forensics.stories import JobReplay

_LINES_OF_A_DIFF = 30


def tell(replay: JobReplay, verbatim: bool) -> None:
    story = replay.story
    _answer(story)
    digits = len(str(story.generations[-1].steps[-1].seq)) + 1
    prompts_shown: set[str] = set()
    for generation in story.generations:
        _title(generation, len(story.generations))
        for step in generation.steps:
            if step.tone is not Tone.ROUTINE:
                _step(step, digits, prompts_shown if verbatim else None)
        _diff(generation.diff, verbatim)
    if story.claims:
        heading("What it claims" if story.status == "committed" else "Its unapproved draft claims")
        for claim in story.claims:
            _claim(claim)
    if not verbatim and story.cost.calls:
        say(text("\nAdd --verbatim for each prompt, request and reply in full.", "dim"))
    verdict(replay.verification)


def _answer(story: Story) -> None:
    name = story.ref or f"job {story.job_id}"
    standing = " is parked as " if story.status == "needs_human" else " is "
    say(text(name, "bold"), f" ({story.kind}){standing}", status_text(story.status), ".")
    upstream = (f"{up.ref or 'job'} ({up.job_id}, {up.status})" for up in story.depends_on)
    rows = [
        ("Why", story.why),
        ("Task", story.task),
        ("Content", story.absent and text(story.absent, "magenta")),
        ("Sources", "\n".join(f"{each.source_id}  {each.url}" for each in story.sources) or None),
        ("Rests on", ", ".join(upstream) or None),
        ("Cost", _cost(story.cost)),
    ]
    console.print()
    console.print(facts(rows))


def _title(generation: Generation, total: int) -> None:
    which = f"Generation {generation.generation + 1} of {total}, job" if total > 1 else "Job"
    heading(f"{which} {generation.job_id}, from {generation.steps[0].at[:10]} (UTC)")


def _step(step: Step, digits: int, prompts_shown: set[str] | None) -> None:
    """`prompts_shown` is None when quotations are to be cut short."""
    lead = stamp(step, digits)
    hanging(lead, sentence(step))
    margin = Text(" " * lead.cell_len)

    def quote(label: str, body: str) -> None:
        if short := prompts_shown is None:
            body = " ".join(body[: console.width * 8].split())
        said = Text.assemble(text(f"{label} ", "cyan"), text(body, "dim" if short else ""))
        hanging(margin, said, "│ ", one_line=short)

    if request := step.request:
        prompt = f"prompt {request.prompt_hash[:12]}"
        if prompts_shown is not None and request.prompt_hash not in prompts_shown:
            prompts_shown.add(request.prompt_hash)
            quote(f"{prompt}:", request.system)
        quote(f"sent with {prompt}:", request.user)
    if step.reply is not None:
        quote("received:", step.reply)
    for note in step.notes:
        hanging(margin, text(note), "│ ")
    if step.absent:
        hanging(margin, text(f"The text is {step.absent}.", "magenta"), "│ ")


def _diff(lines: list[str], verbatim: bool) -> None:
    if not lines:
        return
    say(text("\n  What changed from the generation before", "bold"))
    shown = lines if verbatim else lines[:_LINES_OF_A_DIFF]
    for line in shown:
        style = "green" if line[0] == "+" else "red"
        hanging(text(f"  {line[:2]}", style), text(line[2:], style))
    if len(shown) < len(lines):
        say(text(f"    and {count_of(len(lines) - len(shown), 'more line')}", "dim"))


def _claim(claim: Claim) -> None:
    hanging(Text("  • "), text(claim.statement or "; ".join(claim.details)))
    source = claim.passage.source_id if claim.passage else claim.url
    hanging(Text("    "), text(f"“{claim.quote}” ({source})", "dim"))


def _cost(cost: Cost) -> str:
    tokens = cost.input_tokens + cost.output_tokens
    used = count_of(cost.calls, "call") + (f", {count_of(tokens, 'token')}" if tokens else "")
    if cost.unpriced_calls == cost.calls:
        return f"{used}, with no known price" if cost.calls else "no calls"
    return f"{used}; {spend(cost.usd_spent, cost.usd_held, cost.unpriced_calls)}"
