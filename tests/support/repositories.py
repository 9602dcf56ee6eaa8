"""Real git repositories for tests."""

import os
import subprocess

BROKEN_CALC = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": "from calc import add\n\nassert add(1, 2) == 3\n",
}


class Repository:
    def __init__(self, root):
        self.root = root

    @classmethod
    def create(cls, root, files=BROKEN_CALC, *options):
        """With no files, it has no commit."""
        root.mkdir(parents=True)
        repository = cls(root.resolve())
        repository.git("init", "-q", "--template=", "-b", "main", *options)
        repository.git("config", "user.name", "Test")
        repository.git("config", "user.email", "test@example.com")
        if files:
            repository.write(files)
            repository.sh("git add -A && git commit -qm start")
        return repository

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def read(self, name):
        return (self.root / name).read_text()

    def hook(self, script, path=".git/hooks/pre-commit"):
        self.write({path: script})
        (self.root / path).chmod(0o755)

    def git(self, *arguments):
        return self._run(["git", *arguments])

    def sh(self, script):
        return self._run(["sh", "-ec", script])

    def status(self):
        return self.git("--no-optional-locks", "status", "--porcelain", "-uall").splitlines()

    def _run(self, command):
        done = subprocess.run(command, cwd=self.root, capture_output=True)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout).rstrip("\n")
