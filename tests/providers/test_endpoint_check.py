import pytest

from ralph.adapters.providers.endpoint import Endpoint
from ralph.adapters.providers.listing import EndpointCheck
from ralph.domain.dispatch.terms import Failure
from support.model_server import HANG_UP, ModelServer, Raw
from support.provider_calls import DIALECTS, KEY, using


def check(respond, provider="openai"):
    with ModelServer(respond) as server:
        found = using(Endpoint(provider, server.url, KEY), lambda client: client.check("m"))
    assert {request.method for request in server.requests} == {"GET"}
    return found


def guarded(pages):
    def respond(request):
        if request.headers["authorization"] != f"Bearer {KEY}":
            return Raw(401)
        return Raw(200, pages[request.path]) if request.path in pages else Raw(404)

    return respond


def test_anthropic_describes_a_model_by_its_alias():
    model = {"id": "m-20261221", "max_input_tokens": 9000, "lifecycle": "deprecated"}
    assert check(guarded({"/v1/models/m": model}), "anthropic") == EndpointCheck(
        True, key_accepted=True, model_listed=True, context_tokens=9000, lifecycle="deprecated"
    )


@pytest.mark.parametrize("provider", DIALECTS)
@pytest.mark.parametrize(
    ("entry", "listed", "context"),
    [
        ({"id": "m", "max_model_len": 4096}, True, 4096),
        ({"id": "m", "context_length": 4096}, True, 4096),
        ({"id": "m:latest"}, True, None),
        ({"id": "other", "context_length": 4096}, False, None),
    ],
)
def test_a_model_is_looked_up_in_the_servers_list(provider, entry, listed, context):
    found = check(guarded({"/v1/models": {"data": [entry]}}), provider)
    assert (found.failure, found.model_listed, found.context_tokens) == (None, listed, context)


def test_a_list_open_to_anyone_does_not_vouch_for_the_key():
    assert check(lambda _: Raw(200, {"data": [{"id": "m"}]})).key_accepted is None


def test_a_bad_key_is_reported_and_not_repeated():
    found = check(lambda _: Raw(401, {"error": f"{KEY} is wrong"}))
    assert (found.reachable, found.failure, found.key_accepted) == (True, Failure.BAD_KEY, False)
    assert KEY not in found.detail


def test_a_server_that_is_no_model_server_is_reported():
    assert check(lambda _: Raw(200, b"<html>")).failure is Failure.BAD_ENDPOINT
    assert not check(lambda _: HANG_UP).reachable
