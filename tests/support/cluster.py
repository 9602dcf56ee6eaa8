"""A throw-away PostgreSQL cluster, on a free loopback port and with no socket file."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg

PASSWORD = "hunter2-Zq7"
# The server refuses to run as root.
_AS_USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def programs():
    """The folder of the server's programs, or None."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    return Path(initdb).resolve().parent if initdb else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Cluster:
    def __init__(self, *, fsync=False):
        self.port, self._fsync, self._numbers = free_port(), fsync, count()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ralph-cluster-"))
        self.data, secret = self.folder / "data", self.folder / "password"
        secret.write_text(PASSWORD)
        if _AS_USER:
            for path in (self.folder, secret):
                os.chown(path, _AS_USER["user"], _AS_USER["group"])
        options = ("-U", "admin", "-A", "scram-sha-256", "-E", "UTF8", "--locale=C", "--no-sync")
        self._run("initdb", self.data, f"--pwfile={secret}", *options)
        with (self.data / "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {self.port}\n")
            settings.write(f"unix_socket_directories = ''\nfsync = {self._fsync}\n")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "-D", self.data, "-l", self.folder / "log", "-w", "start")

    def crash(self):
        self._run("pg_ctl", "-D", self.data, "-m", "immediate", "-w", "stop")

    def url(self, database, user="admin"):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = f"ledger{next(self._numbers)}"
        sql(self.url("postgres"), f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def _run(self, program, *arguments):
        command = [programs() / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, **_AS_USER)
        assert done.returncode == 0, done.stderr


def connect(url):
    return psycopg.connect(url, autocommit=True, options="-c search_path=ralph")


def sql(url, statement, values=None):
    with connect(url) as database:
        cursor = database.execute(statement, values)
        return cursor.fetchall() if cursor.description else None
