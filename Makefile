# The version in .python-version if it is installed: orjson's wheels for 3.15 need glibc 2.39.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt
LAYERS := cli application adapters projections domain prompts

.PHONY: demo test interop lint bench soak clean

demo: .venv/installed
	@$(BIN)/ralph demo

test: .venv/installed
	$(BIN)/pytest -q -n auto -m "not interop"

interop: .venv/installed
	$(BIN)/pytest -q -m interop

lint: .venv/installed build/typing/ralph
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=build/typing $(BIN)/mypy --strict -p ralph
	PYTHONPATH=build/typing $(BIN)/lint-imports

# Some of them: make bench ONLY="dispatch shapes"
bench: .venv/installed
	$(INSTALL) -e ".[bench]"
	$(BIN)/python benchmarks/run.py $(ONLY)

# The long tests, which take about an hour and a half.
soak: .venv/installed
	$(INSTALL) -e ".[soak]"
	$(BIN)/python tests/soak/histories.py 0 10000
	$(BIN)/python tests/soak/kills.py 500
	$(BIN)/python tests/soak/crowd.py
	$(BIN)/python tests/soak/fuzz.py 120
	$(BIN)/python tests/soak/limits.py
	$(BIN)/python tests/soak/mutants.py

clean:
	rm -rf .venv build *.egg-info

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) -e ".[dev]"
	@touch $@

# Static tools do not see through the editable install, so they get the installed layout as links.
build/typing/ralph:
	mkdir -p $@
	for layer in $(LAYERS); do ln -s ../../../$$layer $@/$$layer; done
