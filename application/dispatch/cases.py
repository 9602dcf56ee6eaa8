"""Load the content behind a job: to render its request, and to check a result against it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

import orjson

from ...domain.dispatch import messages, replies
from ...domain.dispatch.campaign import Campaign
from ...domain.dispatch.contracts import RESULT_CONTRACTS
from ...domain.dispatch.events import Inputs
from ...domain.dispatch.job import Job
from ...domain.dispatch.messages import Dependency
from ...domain.jsontext import JsonObject
from ...domain.ledger.content import Content

if TYPE_CHECKING:
    from ...domain.dispatch.own_contract import OwnContract

Read = Callable[[int], Content]
"""Gives the content of an event, checked against its commitment."""


@dataclass(frozen=True)
class Definition:
    """A user's kind as its two files gave it, so that nothing needs them again."""

    prompt_file: str
    prompt: str
    schema_file: str
    schema: JsonObject


@dataclass(frozen=True)
class Instructions:
    """The content of `kind.defined` and `critic.defined`."""

    prompt: str
    schema: JsonObject
    """As it is sent: the whole envelope, reduced."""
    definition: Definition | None = None

    def to_bytes(self) -> bytes:
        # Keys stay in order: a model writes a schema's properties in the order that they come.
        own = {"definition": self.definition} if self.definition else {}
        return orjson.dumps({"prompt": self.prompt, "schema": self.schema, **own})

    @cached_property
    def schema_bytes(self) -> int:
        return len(orjson.dumps(self.schema))

    @classmethod
    def read(cls, read: Read, seq: int) -> "Instructions":
        stored = read_json(read, seq)
        definition = Definition(**stored["definition"]) if "definition" in stored else None
        return cls(stored["prompt"], stored["schema"], definition)


@dataclass(frozen=True, slots=True)
class Rendered:
    message: bytes
    commitment: str


def render(read: Read, jobs: Mapping[int, Job], kind: str, inputs: Inputs, prompt: str) -> Rendered:
    """The user message that `inputs` give, and the commitment to the whole request."""
    stored = read(inputs.payload)
    payload = orjson.loads(stored.body)
    dependencies = _dependencies(read, jobs, inputs.dependencies)
    brief = read_json(read, inputs.brief)
    if inputs.result is None:
        message = messages.worker_message(payload, dependencies, brief)
    else:
        result = read_json(read, inputs.result)
        message = messages.critic_message(kind, payload, dependencies, result, brief)
    exact = Content(stored.salt, messages.exact_request(prompt, message))
    return Rendered(message, exact.commitment)


def read_result(
    read: Read, campaign: Campaign, job: Job, text: str, rests_on: tuple[int, ...] | None = None
) -> replies.Result:
    payload = read_json(read, job.payload)
    dependencies = _dependencies(read, campaign.jobs, rests_on or job.rests_on)
    own = None
    if job.kind not in RESULT_CONTRACTS:
        defined = read_json(read, campaign.kinds[job.kind].seq)
        own = own_contract(orjson.dumps(defined["definition"]["schema"]))
    quota = campaign.policy.scout_quota
    return replies.read_result(text, job.kind, payload, dependencies, quota, own)


@lru_cache(maxsize=64)
def own_contract(schema: bytes) -> "OwnContract":
    from ...domain.dispatch.own_contract import OwnContract

    return OwnContract(orjson.loads(schema))


def read_json(read: Read, seq: int | None) -> Any:
    return {} if seq is None else orjson.loads(read(seq).body)


def _dependencies(
    read: Read, jobs: Mapping[int, Job], ids: tuple[int, ...] | None
) -> list[Dependency]:
    upstream = (jobs[job_id] for job_id in ids or ())
    return [
        Dependency(
            up.id, up.ref, up.kind, partial(read_json, read, up.payload), read_json(read, up.result)
        )
        for up in upstream
    ]
