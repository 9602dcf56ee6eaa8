"""Turn a response into a reply, a named defect or a named failure."""

from ...domain.dispatch.calls import CallFailed, Reply, Request, Usage
from ...domain.dispatch.terms import Defect, Failure
from . import failures, fields, truncation
from .dialect import Completion, Dialect, Stop
from .scrubbing import Scrubber
from .transport import MAX_BODY_BYTES, Response

_FAILED_STOPS = {
    Stop.REFUSED: (Failure.MODEL_REFUSED, "the model refused"),
    Stop.CONTEXT_FULL: (Failure.INPUT_TOO_LARGE, "the job does not fit the model's context"),
    Stop.SERVER_FAILED: (Failure.SERVER_ERROR, "the server failed part of the way through"),
}


def read_reply(
    response: Response, request: Request, dialect: Dialect, url: str, scrub: Scrubber
) -> Reply:
    document = fields.document(response.body)
    usage = dialect.usage(document)
    if failures.reports_error(response, document):
        raise failures.call_failed(response, document, usage, url, scrub)
    if response.oversized:
        detail = f"the response is over {MAX_BODY_BYTES:,} bytes"
        return Reply("", defect=Defect.REPLY_TOO_LARGE, detail=detail)
    completion = dialect.completion(document)
    if completion is None:
        raise _no_reply(response, url, usage)
    _require_an_answer_to_the_whole_prompt(completion, request, usage)
    text = scrub.answer(completion.text)
    defect, detail = _defect(completion, request, usage)
    if not defect and text != completion.text:
        defect, detail = Defect.SECRET_IN_REPLY, "the reply holds a credential; leave it out"
    request_id = response.headers.get("request-id") or response.headers.get("x-request-id", "")
    model = fields.text(document.get("model"))
    return Reply(
        text, usage, scrub.label(model), scrub.label(request_id), defect, scrub.message(detail)
    )


def _no_reply(response: Response, url: str, usage: Usage | None) -> CallFailed:
    if response.headers.get("content-encoding", "identity").lower() != "identity":
        problem = "compressed its response though asked not to; turn that off in the server"
    elif response.body.lstrip().startswith(b"<"):
        problem = "answered with a web page; check the base URL"
    else:
        message = f"{url} answered {response.status} with no model reply in the body"
        return CallFailed(Failure.SERVER_ERROR, message, usage=usage)
    return CallFailed(Failure.BAD_ENDPOINT, f"{url} {problem}")


def _require_an_answer_to_the_whole_prompt(
    completion: Completion, request: Request, usage: Usage | None
) -> None:
    if completion.stop in _FAILED_STOPS:
        failure, words = _FAILED_STOPS[completion.stop]
        raise CallFailed(failure, f"{words}: {completion.why}", usage=usage)
    if usage and truncation.was_cut(request, usage.input_tokens):
        raise CallFailed(
            Failure.PROMPT_TRUNCATED,
            f"the server read {usage.input_tokens:,} tokens, too few for a prompt of "
            f"{len(request.system) + len(request.user):,} characters, so it cut the prompt; "
            "raise its context size, or shorten the job",
            usage=usage,
        )


def _defect(
    completion: Completion, request: Request, usage: Usage | None
) -> tuple[Defect | None, str]:
    if completion.stop is Stop.TOKEN_CAP:
        return Defect.TRUNCATED, _why_cut_off(request, usage)
    if completion.stop is Stop.SCHEMA_FAILED:
        return Defect.CONTRACT_BROKEN, f"the reply did not keep to the schema ({completion.why})"
    if completion.stop is not Stop.FINISHED:
        return Defect.UNEXPECTED_STOP, f"the reply stopped for the reason {completion.why}"
    if completion.text.strip():
        return None, ""
    if completion.reasoning.strip():
        return Defect.ANSWER_IN_REASONING, (
            "the reply is empty but for its reasoning field; if that keeps happening, set "
            "structured_output = false for this tier"
        )
    return Defect.EMPTY_REPLY, "the reply is empty"


def _why_cut_off(request: Request, usage: Usage | None) -> str:
    if usage and usage.output_tokens < request.max_tokens:
        return (
            f"the reply was truncated after {usage.output_tokens:,} of {request.max_tokens:,} "
            "allowed tokens, by the server's context size or its own cap; answer more briefly"
        )
    return f"the reply was truncated at max_tokens ({request.max_tokens:,}); answer more briefly"
