"""What users install is what is in the tree, and it works away from the checkout."""

import json
import shutil
import subprocess
import sys
import venv
import zipfile

import pytest

from support.needs import LAYERS, ROOT
from support.repositories import Repository


@pytest.fixture
def source(tmp_path):
    source = tmp_path / "source"
    Repository.create(source, None)
    for layer in LAYERS:
        shutil.copytree(ROOT / layer, source / layer, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    return source


def wheel_of(source):
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    return next(source.glob("dist/*.whl"))


def git_url_of(source):
    Repository(source).sh("git add -A && git commit -qm release")
    return f"git+{source.as_uri()}"


def test_the_wheel_holds_every_file_of_every_layer_under_ralph(source):
    files = [file for layer in LAYERS for file in (source / layer).rglob("*") if file.is_file()]
    in_tree = {f"ralph/{file.relative_to(source)}" for file in files}
    with zipfile.ZipFile(wheel_of(source)) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == in_tree


@pytest.mark.interop  # pip fetches the dependencies.
@pytest.mark.parametrize("package_of", [wheel_of, git_url_of])
def test_a_fresh_install_runs_both_demos_and_names_the_extra_for_postgresql(
    package_of, source, tmp_path
):
    venv.create(tmp_path / "venv", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python"]
    subprocess.run(
        [*pip, "install", "-qc", ROOT / "constraints.txt", package_of(source)],
        check=True,
    )
    shutil.rmtree(source)

    def ralph(*arguments, expect=0):
        command = [tmp_path / "venv/bin/ralph", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == expect, done.stderr
        return done

    assert json.loads(ralph("demo").stdout)["verification"]["verified"]
    assert json.loads(ralph("demo", "--loop").stdout)["loop"]["current_phase"] == "complete"
    refused = ralph("--db", "postgresql://127.0.0.1:1/x", "status", expect=2)
    assert "pip install '.[postgres]'" in refused.stderr
