"""`replay --loop`: how it ended, then each phase."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.text import Text

from ...domain.wording import count_of
from ...projections.loop_summary import LoopStanding
from ...projections.replay.loop_story import LoopStep, LoopStory, abridge
from ...projections.replay.loop_wording import diff_lines, loop_cost, loop_state
from ...projections.replay.wording import duration
from .loop import state_text
from .narrative import hanging, sentence, stamp, verdict
from .parts import console, facts, heading, say, text

if TYPE_CHECKING:
    from ...application.forensics.loop_stories import LoopReplay

_LINES_OF_A_DIFF = 40
_OTHER_LINES = 8
_FILES_SHOWN = 20
_DIFF_STYLES = {"added": "green", "removed": "red", "file": "bold", "context": "dim"}


def tell(replay: LoopReplay, verbatim: bool) -> None:
    story = replay.story
    say(text(f"Loop {story['id']}", "bold"), " is ", standing(story), ".\n")
    console.print(facts(_facts(story)))
    digits = len(str(story["iterations"][-1].steps[-1].seq)) + 1
    for iteration in story["iterations"]:
        title = f"Iteration {iteration.number}" if iteration.number else "The start"
        heading(f"{title}, from {iteration.steps[0].at[:10]} (UTC)")
        for step in iteration.steps:
            if not verbatim:
                abridge(step, _LINES_OF_A_DIFF, _OTHER_LINES)
            lead = stamp(step, digits)
            hanging(lead, sentence(step))
            for line in (
                () if story["absent"] == step.absent == "redacted" else _body(step, verbatim)
            ):
                hanging(Text(" " * lead.cell_len), line, "│ ")
    if not (verbatim or story["absent"]):
        say(text("\nAdd --verbatim for each prompt, transcript, diff and output in full.", "dim"))
    verdict(replay.verification)


def standing(loop: LoopStanding) -> Text:
    state = loop_state(loop)
    where = f", at iteration {loop['iteration']} of {loop['max_iterations']}"
    return Text.assemble(state_text(state), where)


def _facts(story: LoopStory) -> list[tuple[str, object]]:
    reduced = ": ".join(filter(None, ("reduced", "; ".join(story["fidelity_gaps"]))))
    return [
        ("Why", story["why"]),
        ("Task", story["task"]),
        ("Content", story["absent"] and text(story["absent"], "magenta")),
        ("Work tree", story["root"]),
        ("Checks", "\n".join(story["checks"]) or None),
        ("Brief", "\n".join(f"{each.id}  {each.text}" for each in story["questions"]) or None),
        ("Fidelity", text(reduced, "yellow") if story["fidelity"] == "reduced" else "full"),
        ("Commit", story["commit"]),
        ("Cost", loop_cost(story)),
    ]


def _body(step: LoopStep, verbatim: bool) -> Iterator[Text]:
    quoted = {"sent": step.prompt, "transcript": step.transcript, "said": step.reply}
    for label, words in quoted.items():
        if words and words.strip():
            yield Text.assemble(text(f"{label}: ", "cyan"), text(words.strip(), "dim"))
    yield from map(text, step.notes)
    yield from _changes(step, verbatim)
    for check in step.checks:
        ending = text(check.ending, "green" if check.passed else "red")
        took = text(f" ({duration(check.milliseconds)})", "dim")
        yield Text.assemble(text(f"{check.command}: "), ending, took)
        if check.output.strip():
            yield text(check.output.rstrip(), "dim")
    for answer in step.answers:
        finding = text(f"{answer.id} {answer.finding}", "green" if answer.is_good else "red")
        asked = text(f": {answer.text}" if answer.text else "")
        yield Text.assemble(finding, asked, text(f" ({answer.evidence})", "dim"))
    if step.absent:
        yield text(f"The text is {step.absent}.", "magenta")


def _changes(step: LoopStep, verbatim: bool) -> Iterator[Text]:
    shown = step.changes if verbatim else step.changes[:_FILES_SHOWN]
    for change in shown:
        yield Text.assemble(text(f"{change.status} ", "cyan"), text(change.path))
    if more := len(step.changes) - len(shown):
        yield text(f"and {count_of(more, 'more file')}", "dim")
    if verbatim or step.type != "loop['completed']":
        for kind, line in diff_lines(step.diff):
            yield text(line, _DIFF_STYLES[kind])
