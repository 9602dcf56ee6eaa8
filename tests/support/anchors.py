"""Anchors on loopback: a witness stand-in, and a timestamp authority that is `openssl ts`."""

import subprocess
import threading
from base64 import b64decode, b64encode
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import TCPServer

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from .needs import program


class Server:
    """`answer(path, body)` gives a status, a media type and a body."""

    def __enter__(self):
        outer = self
        self.statuses = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                sent = self.rfile.read(int(self.headers["content-length"]))
                status, media_type, body = outer.answer(self.path, sent)
                outer.statuses.append(status)
                self.send_response(status)
                self.send_header("content-type", media_type)
                self.send_header("content-length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        class Nameless(HTTPServer):
            server_bind = TCPServer.server_bind  # HTTPServer's looks up a host name.

        self._server = Nameless(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Witness(Server):
    """c2sp.org/tlog-witness, with none of Ralph's code.

    `unknown_origin` is 403 for litewitness, and `other_root` is 409 in v1.0.0 of the specification.
    """

    name = "witness.example.org"

    def __init__(self, unknown_origin=404, other_root=422):
        self._unknown_origin, self._other_root = unknown_origin, other_root
        self.private = Ed25519PrivateKey.generate()
        typed = b"\x04" + self.private.public_key().public_bytes_raw()
        self._id = sha256(self.name.encode() + b"\n" + typed).digest()[:4]
        self.vkey = f"{self.name}+{self._id.hex()}+{b64encode(typed).decode()}"
        self._keys, self.latest = {}, {}

    def register(self, vkey):
        origin, key_id, typed = vkey.split("+", 2)
        public = Ed25519PublicKey.from_public_bytes(b64decode(typed)[1:])
        self._keys.setdefault(origin, {})[bytes.fromhex(key_id)] = public

    def answer(self, path, body):
        assert path == "/add-checkpoint"
        request, text, signatures = body.decode().split("\n\n")
        first, *proof = request.split("\n")
        origin, size, root = text.split("\n")
        old, size, root = int(first.removeprefix("old ")), int(size), b64decode(root)
        known_size, known_root = self.latest.get(origin, (0, None))
        if origin not in self._keys:
            return self._unknown_origin, "text/plain", b""
        if signatures.count("\n") != 1 or old > size:
            return 400, "text/plain", b""
        if not self._is_signed(origin, text + "\n", signatures):
            return 403, "text/plain", b""
        if old != known_size:
            return 409, "text/x.tlog.size", b"%d\n" % known_size
        if old == size and root != known_root:
            return self._other_root, "text/plain", b"conflict\n"
        if not _consistent(old, size, [*map(b64decode, proof)], known_root, root):
            return 422, "text/plain", b""
        self.latest[origin] = size, root
        seconds = 1_700_000_000
        signature = self.private.sign(f"cosignature/v1\ntime {seconds}\n{text}\n".encode())
        value = b64encode(self._id + seconds.to_bytes(8) + signature).decode()
        return 200, "text/plain", f"— {self.name} {value}\n".encode()

    def _is_signed(self, origin, text, line):
        raw = b64decode(line.split()[2])
        try:
            self._keys[origin][raw[:4]].verify(raw[4:], text.encode())
        except KeyError, InvalidSignature:
            return False
        return True


def _consistent(old, size, proof, old_root, root):
    """Rebuilds both roots by the recursion that defines the proof in RFC 6962."""
    if old in (0, size):
        return not proof

    def roots(m, n, whole):
        if m == n:
            digest = old_root if whole else proof.pop()
            return digest, digest
        split, sibling = 1 << (n - 1).bit_length() - 1, proof.pop()
        if m <= split:
            before, after = roots(m, split, whole)
            return before, sha256(b"\x01" + after + sibling).digest()
        return tuple(sha256(b"\x01" + sibling + r).digest() for r in roots(m - split, n - split, 0))

    try:
        return roots(old, size, True) == (old_root, root) and not proof
    except IndexError:
        return False


class Authority(Server):
    def __init__(self, folder):
        folder.mkdir()
        self._folder, self.roots = folder, folder / "ca.pem"
        new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        self.openssl(
            f"{new} -keyout ca.key -out ca.pem -subj /CN=root -addext keyUsage=keyCertSign"
        )
        self.openssl(
            f"{new} -keyout tsa.key -out tsa.pem -subj /CN=tsa -CA ca.pem -CAkey ca.key "
            "-addext basicConstraints=critical,CA:FALSE -addext keyUsage=critical,digitalSignature "
            "-addext extendedKeyUsage=critical,timeStamping"
        )
        (folder / "serial").write_text("01\n")
        (folder / "tsa.cnf").write_text(
            "[tsa]\ndefault_tsa=t\n[t]\nserial=serial\nsigner_cert=tsa.pem\nsigner_key=tsa.key\n"
            "signer_digest=sha256\ndefault_policy=1.2.3.4.1\ndigests=sha256\n"
            "ess_cert_id_alg=sha256\n"
        )

    def openssl(self, arguments, check=True):
        command = [program("openssl"), *arguments.split()]
        return subprocess.run(command, cwd=self._folder, capture_output=True, check=check)

    def answer(self, path, body):
        (self._folder / "query").write_bytes(body)
        reply = self.openssl("ts -reply -config tsa.cnf -queryfile query").stdout
        return 200, "application/timestamp-reply", reply

    def accepts(self, data, reply):
        (self._folder / "data").write_bytes(data)
        (self._folder / "reply").write_bytes(reply)
        return not self.openssl("ts -verify -data data -in reply -CAfile ca.pem", False).returncode
