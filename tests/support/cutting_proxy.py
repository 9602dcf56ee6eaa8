"""A loopback relay to a test's own cluster, which loses connections around a commit."""

import socket
import threading
from contextlib import suppress

_COMMIT = b"COMMIT\x00"
_APPEND = b"job/"


class CuttingProxy:
    """`cut()` is asked at each commit of a job's events: None, "before" or "after" it arrives."""

    def __init__(self, port, cut):
        self._upstream, self._cut = ("127.0.0.1", port), cut
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=(client,), daemon=True).start()

    def _relay(self, client):
        with client, socket.create_connection(self._upstream) as server, suppress(OSError):
            threading.Thread(target=_copy, args=(server, client), daemon=True).start()
            appended = False
            while data := client.recv(1 << 16):
                when = self._cut() if appended and data.endswith(_COMMIT) else None
                appended = _APPEND in data or (appended and not data.endswith(_COMMIT))
                if when:
                    client.shutdown(socket.SHUT_RDWR)
                if when != "before":
                    server.sendall(data)
                if when:
                    break
            server.shutdown(socket.SHUT_WR)


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
