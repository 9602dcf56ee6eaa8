PYTHON ?= python3
BIN := .venv/bin
LAYERS := cli application adapters projections domain prompts

.PHONY: demo test interop lint bench clean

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

bench: .venv/installed
	$(BIN)/python benchmarks/run.py

clean:
	rm -rf .venv build *.egg-info

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[dev]"
	@touch $@

# Static tools do not see through the editable install, so they get the installed layout as links.
build/typing/ralph:
	mkdir -p $@
	for layer in $(LAYERS); do ln -s ../../../$$layer $@/$$layer; done
