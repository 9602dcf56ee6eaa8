"""Load the content behind a job: to render its request, and to check a result against it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

import orjson
from msgspec import Struct

from ...domain.dispatch import messages, replies
from ...domain.dispatch.campaign import Campaign
from ...domain.dispatch.contracts import RESULT_CONTRACTS
from ...domain.dispatch.events import Inputs
from ...domain.dispatch.job import Job
from ...domain.dispatch.messages import Dependency
from ...domain.jsontext import JsonObject
from ...domain.ledger.content import Content, Read

if TYPE_CHECKING:
    from ...domain.dispatch.own_contract import OwnContract

Upstream = tuple[int, str | None, str, int, int | None]
"""A dependency's id, ref and kind, and where its payload and result are."""


class Grounds(Struct):
    """All that a result is judged by, as it stood at one moment."""

    kind: str
    defined: int
    payload: int
    upstream: Sequence[Upstream]
    scout_quota: int

    def contents(self) -> list[int]:
        seqs = [self.defined, self.payload]
        for *_, payload, result in self.upstream:
            seqs += filter(None, (payload, result))
        return seqs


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
    def read(cls, read: Read, seq: int) -> Instructions:
        stored = read_json(read, seq)
        definition = Definition(**stored["definition"]) if "definition" in stored else None
        return cls(stored["prompt"], stored["schema"], definition)


class Rendered(Struct, frozen=True):
    message: bytes
    commitment: str
    payload: Content


def render(read: Read, jobs: Mapping[int, Job], kind: str, inputs: Inputs, prompt: str) -> Rendered:
    """The user message that `inputs` give, and the commitment to the whole request."""
    stored = read(inputs.payload)
    payload = orjson.loads(stored.body)
    dependencies = _dependencies(read, _upstream(jobs, inputs.dependencies))
    brief = read_json(read, inputs.brief)
    if inputs.result is None:
        message = messages.worker_message(payload, dependencies, brief)
    else:
        result = read_json(read, inputs.result)
        message = messages.critic_message(kind, payload, dependencies, result, brief)
    exact = Content(stored.salt, messages.exact_request(prompt, message))
    return Rendered(message, exact.commitment, stored)


def grounds_of(campaign: Campaign, job: Job, rests_on: tuple[int, ...] | None = None) -> Grounds:
    upstream = _upstream(campaign.jobs, rests_on or job.rests_on)
    defined = campaign.kinds[job.kind].seq
    return Grounds(job.kind, defined, job.payload, upstream, campaign.policy.scout_quota)


def read_result(read: Read, grounds: Grounds, text: str) -> replies.Result:
    kind, own = grounds.kind, None
    if kind not in RESULT_CONTRACTS:
        own = own_contract(orjson.dumps(read_json(read, grounds.defined)["definition"]["schema"]))
    dependencies = _dependencies(read, grounds.upstream) if grounds.upstream else ()
    payload = read_json(read, grounds.payload)
    return replies.read_result(text, kind, payload, dependencies, grounds.scout_quota, own)


@lru_cache(maxsize=64)
def own_contract(schema: bytes) -> OwnContract:
    from ...domain.dispatch.own_contract import OwnContract

    return OwnContract(orjson.loads(schema))


def read_json(read: Read, seq: int | None) -> Any:
    return {} if seq is None else orjson.loads(read(seq).body)


def _upstream(jobs: Mapping[int, Job], ids: tuple[int, ...] | None) -> Sequence[Upstream]:
    if not ids:
        return ()
    return [(up.id, up.ref, up.kind, up.payload, up.result) for up in map(jobs.__getitem__, ids)]


def _dependencies(read: Read, upstream: Sequence[Upstream]) -> list[Dependency]:
    return [
        Dependency(job_id, ref, kind, partial(read_json, read, payload), read_json(read, result))
        for job_id, ref, kind, payload, result in upstream
    ]
