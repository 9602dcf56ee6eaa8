"""A calibration corpus: fixed pieces of work, each labelled with what should become of it."""

from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from .. import jsontext, secrets, validation
from ..errors import InputError
from ..jsontext import JsonObject
from ..validation import Text
from . import manifest, messages, replies
from .calls import Rejected
from .contracts import RESULT_CONTRACTS
from .terms import Defect, Judgement

MAX_CASES = 5_000
MAX_VALUES = 500_000


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class CriticLabel(_Part):
    """The work passes every check in code, so only the critic can judge it."""

    layer: Literal["critic"]
    flawed: bool
    acceptable_verdicts: Annotated[list[Judgement], Field(min_length=1, fail_fast=True)]
    must_mention: Annotated[list[Text], Field(fail_fast=True)] = []
    """A critic that saw the flaw would use at least one of these."""
    rationale: Text

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if self.flawed and set(self.acceptable_verdicts) != {"FAIL"}:
            raise ValueError("is flawed, so it can accept only FAIL: the other verdicts can commit")
        if not self.flawed and "FAIL" in self.acceptable_verdicts:
            raise ValueError("is not flawed, so it cannot accept FAIL")
        return self


class RuntimeLabel(_Part):
    """Code rejects the work before any critic sees it."""

    layer: Literal["runtime"]
    defect: Defect
    rationale: Text


class Upstream(_Part):
    kind: Text
    payload: JsonObject
    result: JsonObject
    """The whole envelope."""


class Case(_Part):
    case_id: Text
    stratum: Text
    kind: Text
    payload: JsonObject
    dependencies: Annotated[list[Upstream], Field(fail_fast=True)] = []
    worker_response: JsonObject
    label: Annotated[CriticLabel | RuntimeLabel, Field(discriminator="layer")]

    def critic_message(self) -> bytes:
        """What a run would send the critic for this work. It holds nothing of the label."""
        return messages.critic_message(
            self.kind, self.payload, self._dependencies(), self.worker_response, None
        )

    def rejection(self, scout_quota: int) -> Rejected | None:
        """What a run's own checks hold against this work."""
        text = jsontext.canonical(self.worker_response).decode()
        try:
            replies.read_result(text, self.kind, self.payload, self._dependencies(), scout_quota)
        except Rejected as rejected:
            return rejected
        return None

    def _dependencies(self) -> list[messages.Dependency]:
        return [
            messages.Dependency(job_id, None, upstream.kind, upstream.payload.copy, upstream.result)
            for job_id, upstream in enumerate(self.dependencies, 1)
        ]


class Corpus(_Part):
    version: Literal[1]
    description: Text
    """Where the cases came from, and who or what labelled them."""
    scout_quota: Annotated[int, Field(ge=1)] = 12
    cases: Annotated[list[Case], Field(max_length=MAX_CASES)]

    def for_critic(self) -> list[tuple[Case, CriticLabel]]:
        return [(case, case.label) for case in self.cases if isinstance(case.label, CriticLabel)]

    def digest(self) -> str:
        """Names what the critic is asked. Correcting a label keeps paid observations usable."""
        asked = {case.case_id: case.critic_message().decode() for case, _ in self.for_critic()}
        return sha256(jsontext.canonical(asked)).hexdigest()


def read_corpus(text: str | bytes, name: str) -> Corpus:
    """Read the file called `name`, or raise an `InputError` that lists its faults."""
    try:
        document = jsontext.parse(text)
        if jsontext.has_more_values(document, MAX_VALUES):
            raise InputError(f"{name}: it has more than {MAX_VALUES:,} values; split it")
        jsontext.canonical(document)  # Refuses what could be read but never sent.
        corpus = Corpus.model_validate(document)
    except jsontext.JsonError as error:
        problems = [str(error)]
    except ValidationError as error:
        problems = validation.problems(error)
    else:
        problems = list(_problems(corpus))
        if not problems:
            return corpus
    raise InputError(*(f"{name}: {problem}" for problem in problems))


def _problems(corpus: Corpus) -> Iterator[str]:
    for case_id, uses in Counter(case.case_id for case in corpus.cases).items():
        if uses > 1:
            yield f"{uses} cases have the id {case_id!r}; give each its own"
    for case in corpus.cases:
        place = f"case {case.case_id!r}"
        if faults := list(_input_faults(case, place)):
            yield from faults
        elif problem := _case_problem(case, corpus.scout_quota):
            yield f"{place}: {problem}"
    if {label.flawed for _, label in corpus.for_critic()} != {True, False}:
        yield "a critic can be measured only with both flawed and sound cases; add one of each"


def _input_faults(case: Case, place: str) -> Iterator[str]:
    """A case and its dependencies must be jobs that a manifest could hold."""
    jobs: dict[str, Case | Upstream] = {place: case}
    for index, upstream in enumerate(case.dependencies):
        position = f"{place}: dependencies[{index}]"
        jobs[position] = upstream
        if "RESULT" not in upstream.result:
            yield f"{position}: result.RESULT is missing"
    for position, job in jobs.items():
        entry = {"kind": job.kind, "payload": job.payload}
        checked = manifest.read_entry(entry, position, RESULT_CONTRACTS, needs_ref=False)
        if isinstance(checked, list):
            yield from checked


def _case_problem(case: Case, scout_quota: int) -> str | None:
    rejection = case.rejection(scout_quota)
    if isinstance(case.label, RuntimeLabel):
        found = rejection.defect if rejection else "nothing wrong"
        if found != case.label.defect:
            return f"the label expects {case.label.defect}, but the checks find {found}"
    elif rejection:
        return f"worker_response would never reach the critic: {secrets.mask(str(rejection))}"
    elif secrets.holds_secret(case.critic_message().decode()):
        return "it holds a credential, which would be sent to the critic; remove it"
    return None
