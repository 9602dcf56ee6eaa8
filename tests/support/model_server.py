"""A model server on loopback that speaks both dialects and answers as a test tells it to."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import TCPServer, ThreadingMixIn


@dataclass(frozen=True)
class Raw:
    """A reply sent as given. `body` is bytes, text, a JSON value, or an iterator of chunks."""

    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)


HANG_UP = Raw(0)
"""Close the connection without a reply."""


@dataclass(frozen=True)
class Received:
    method: str
    path: str
    headers: Message
    body: dict
    """The parsed JSON; empty for a GET."""
    client_port: int
    """The same for requests that shared a connection."""

    @property
    def model(self):
        return self.body["model"]

    @property
    def system(self):
        return _text(self.body.get("system", "")) or self._said_by("system")

    @property
    def user(self):
        return self._said_by("user")

    @property
    def message(self):
        return json.loads(self.user)

    def _said_by(self, role):
        return "".join(_text(m["content"]) for m in self.body["messages"] if m["role"] == role)


def _text(content):
    return content if isinstance(content, str) else "".join(block["text"] for block in content)


def success(request, text):
    """The body of an ordinary reply, in the dialect that the request's path implies."""
    prompt = len((request.system + request.user).encode()) // 4 + 1
    output = len(text) // 4 + 1
    if request.path.endswith("/messages"):
        return {
            "type": "message",
            "role": "assistant",
            "model": request.model,
            "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": prompt, "output_tokens": output},
        }
    message = {"role": "assistant", "content": text}
    return {
        "object": "chat.completion",
        "model": request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": prompt, "completion_tokens": output},
    }


class ModelServer:
    """`respond(request)` returns the model's text, or a `Raw`. Calls to it overlap.

    An exception in `respond` is raised again when the `with` block ends.
    """

    def __init__(self, respond, *, tls=None):
        self.requests = []
        self._server = _Server(respond, self.requests, tls)
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,))
        self._thread.daemon = True
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self.drop_connections()
        if self._server.errors:
            raise self._server.errors[0]

    def drop_connections(self):
        """Close every open connection, as a server does when its keep-alive time is up."""
        for connection in list(self._server.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Server(ThreadingMixIn, HTTPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self, respond, requests, tls):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.requests = respond, requests
        self.connections, self.errors = set(), []
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )

    def server_bind(self):
        TCPServer.server_bind(self)  # HTTPServer's own would look the host's name up


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(OSError):  # a client may leave at any moment
            super().handle()
        self.server.connections.discard(self.connection)

    def do_POST(self):
        length = int(self.headers.get("content-length", 0))
        sent = self.rfile.read(length)
        reply = self._answer(sent) if len(sent) == length else HANG_UP
        if reply is HANG_UP:
            self.close_connection = True
        else:
            self._send(reply)

    do_GET = do_CONNECT = do_POST

    def _answer(self, sent):
        body = json.loads(sent or "{}")
        request = Received(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.requests.append(request)
        try:
            reply = self.server.respond(request)
            return Raw(200, success(request, reply)) if isinstance(reply, str) else reply
        except Exception as error:
            self.server.errors.append(error)
            return Raw(500, {"error": {"message": f"the test's respond() raised {error!r}"}})

    def _send(self, reply):
        self.send_response_only(reply.status)
        for name, value in {"content-type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        if isinstance(reply.body, Iterator):
            self.send_header("transfer-encoding", "chunked")
            self.end_headers()
            for chunk in reply.body:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")
        else:
            body = _encoded(reply.body)
            self.send_header("content-length", len(body))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def _encoded(body):
    if isinstance(body, bytes):
        return body
    return (body if isinstance(body, str) else json.dumps(body)).encode()
