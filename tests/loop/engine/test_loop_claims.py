"""Each of a loop's events must be the one that its content gives."""

from ralph.application import Ledger
from ralph.application.ledger.history import History
from ralph.application.loop.content_audit import CONTENT_CHECKS
from ralph.domain.ledger.trust import Trust
from ralph.domain.loop import events as e
from support.folds import but
from support.loops import loop

# The type of event, its changed fields, and text that is replaced in its content.
FORGERIES = [
    (e.LoopStarted, {"criteria": 0}, None),
    (e.LoopChecked, {"flaky": 1}, None),
    (e.LoopChecked, {}, (b'"cancelled":false', b'"cancelled":true')),
    (e.AgentReturned, {"nanousd": 1}, None),
    (e.LoopJudged, {"verdict": "invalid"}, None),
    (e.LoopJudged, {"boundaries_kept": 9}, None),
    (e.LoopJudged, {}, (b"the verifier's pass", b"words that it never said")),
    (e.LoopCompleted, {"commit": None}, None),
]


class EditedHistory(History):
    edits = None

    def content(self, seq):
        content = super().content(seq)
        if self.edits and self.edits[0] == seq and self.edits[1]:
            return content._replace(body=content.body.replace(*self.edits[1]))
        return content


def test_an_event_that_its_content_does_not_give_is_a_violation(project):
    loop()
    caught = set()
    with Ledger() as ledger, ledger.store.snapshot() as snapshot:
        history = EditedHistory(snapshot, Trust(), report=lambda _: None)
        for _, event in history.replay():
            for number, (kind, fields, replacement) in enumerate(FORGERIES):
                if type(event) is kind:
                    assert CONTENT_CHECKS[kind](history, event) is None
                    history.edits = event.seq, replacement
                    assert CONTENT_CHECKS[kind](history, but(event, **fields)), FORGERIES[number]
                    history.edits = None
                    caught.add(number)
    assert len(caught) == len(FORGERIES)
