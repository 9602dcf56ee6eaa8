"""The original's sample campaign against llama.cpp, with a model too small for the contracts."""

import os
import socket
import subprocess
from pathlib import Path

import httpx
import pytest

from support.commands import ralph, wait_until
from support.needs import missing, shared

pytestmark = pytest.mark.interop


@pytest.fixture(scope="module")
def url():
    folder = os.environ.get("LOCAL_MODEL_DIR") or missing("LOCAL_MODEL_DIR, for llama.cpp")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"http://127.0.0.1:{port}"
    command = [shared("tools/local-model/serve.sh"), folder, str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet) as server:

        def is_ready():
            assert server.poll() is None, "the model server did not start"
            try:
                return httpx.get(f"{address}/health", trust_env=False).is_success
            except httpx.TransportError:
                return False

        try:
            wait_until(is_ready, seconds=1200)
            yield address
        finally:
            server.terminate()


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_every_job_ends_in_a_named_state_with_a_clean_audit(url, provider, monkeypatch):
    monkeypatch.setenv("LOCAL_KEY", "local-test-key")
    Path("ralph.toml").write_text("tiers.all = { max_tokens = 250, concurrency = 1 }")
    assert len(ralph("seed", shared("samples/original-dispatch/manifest.json")).json["jobs"]) == 9
    options = ["--provider", provider, "--base-url", url, "--api-key-env=LOCAL_KEY", "--model=smol"]
    assert ralph("run", *options, expect=None).json["stop_reason"].startswith("queue drained")
    for job in ralph("jobs").json:
        assert job["status"] in ("committed", "superseded") or job["reason"], job
    assert ralph("metrics").json["failures"] == {} and ralph("audit").json["clean"]
