"""A model client for any endpoint. It never retries: each request needs its own reservation."""

from dataclasses import replace
from urllib.parse import quote

import orjson

from ...domain.dispatch.calls import CallFailed, Reply, Request
from ...domain.dispatch.terms import Failure
from ...domain.jsontext import JsonObject
from . import anthropic, failures, fields, listing, openai
from .dialect import Dialect
from .endpoint import Endpoint
from .listing import EndpointCheck
from .reading import read_reply
from .scrubbing import Scrubber
from .transport import Response, Transport

_DIALECTS: dict[str, Dialect] = {"anthropic": anthropic, "openai": openai}
_CHECK_SECONDS = 10.0


class HttpClient:
    """Make it in any thread, then use and close it on one event loop."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._dialect = _DIALECTS[endpoint.provider]
        self._url = endpoint.url(self._dialect.PATH)
        self._headers = self._dialect.headers(endpoint)
        self._scrub = Scrubber(endpoint.api_key)
        self._transport = Transport(endpoint)

    async def complete(self, request: Request) -> Reply:
        # Keys stay unsorted: a model writes its answer in the order of the schema's properties.
        body = orjson.dumps(self._dialect.body(self._endpoint, request))
        try:
            response = await self._transport.send(
                self._dialect.PATH, self._headers, body, request.timeout
            )
            return read_reply(response, request, self._dialect, self._url, self._scrub)
        except CallFailed as failed:
            scrubbed = self._scrubbed(failed)
        raise scrubbed  # out here, so that it does not carry the original as its context

    async def check(self, model: str) -> EndpointCheck:
        """Ask about the model with free calls. Trouble is in the result, and is not raised."""
        try:
            path, response = await self._ask_about(model)
        except CallFailed as failed:
            return EndpointCheck(False, failed.failure, self._scrub.message(str(failed)))
        document = fields.document(response.body)
        if failures.reports_error(response, document):
            url = self._endpoint.url(path)
            error = self._scrubbed(failures.call_failed(response, document, None, url, self._scrub))
            accepted = False if error.failure is Failure.BAD_KEY else None
            return EndpointCheck(True, error.failure, str(error), key_accepted=accepted)
        if "data" not in document and "id" not in document:
            detail = f"{self._endpoint.url(path)} gave no list of models; check the base URL"
            return EndpointCheck(True, Failure.BAD_ENDPOINT, self._scrub.message(detail))
        return replace(self._described(document, model), key_accepted=await self._needs_key(path))

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def _ask_about(self, model: str) -> tuple[str, Response]:
        if self._endpoint.provider == "anthropic":
            # Only this form knows aliases. Compatible servers have just the list.
            path = f"models/{quote(model, safe='')}"
            response = await self._transport.send(path, self._headers, None, _CHECK_SECONDS)
            if response.status != 404:
                return path, response
        return "models", await self._transport.send("models", self._headers, None, _CHECK_SECONDS)

    def _described(self, document: JsonObject, model: str) -> EndpointCheck:
        entry: JsonObject | None = document
        if "data" in document:
            entry = listing.find_model(fields.objects(document["data"]), model)
        if entry is None:
            return EndpointCheck(True, model_listed=False)
        return EndpointCheck(
            True,
            model_listed=True,
            context_tokens=listing.context_tokens(entry),
            lifecycle=self._scrub.label(fields.text(entry.get("lifecycle"))),
        )

    async def _needs_key(self, path: str) -> bool | None:
        """A list that is open to anyone says nothing about the key."""
        if not self._endpoint.api_key:
            return None
        keyless = self._dialect.headers(replace(self._endpoint, api_key=None))
        try:
            response = await self._transport.send(path, keyless, None, _CHECK_SECONDS)
        except CallFailed:
            return None
        return True if response.status in (401, 403) else None

    def _scrubbed(self, failed: CallFailed) -> CallFailed:
        return CallFailed(
            failed.failure,
            self._scrub.message(str(failed)),
            retry_after=failed.retry_after,
            usage=failed.usage,
            unbilled=failed.unbilled,
        )
