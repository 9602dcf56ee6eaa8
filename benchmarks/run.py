"""Run the benchmarks: all of them, or those named, as in `benchmarks/run.py dispatch`."""

import os
import platform
import sqlite3
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from workloads import floor

HERE = Path(__file__).parent


def main(names):
    available = sorted(
        file.stem for file in HERE.glob("*.py") if "\ndef measure(" in file.read_text()
    )
    if unknown := set(names) - set(available):
        raise SystemExit(f"no benchmark {', '.join(unknown)}; there are {', '.join(available)}")
    print(
        f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, "
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    )
    for name in names or available:
        with tempfile.TemporaryDirectory() as folder:
            rows_a_second = floor(folder)
            print(f"\n{name} (F = {rows_a_second:,.0f} rows/s)", flush=True)
            import_module(name).measure(Path(folder), rows_a_second)


if __name__ == "__main__":
    main(sys.argv[1:])
