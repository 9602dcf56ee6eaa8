name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    name: Python ${{ matrix.python }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        python: ["3.14", "3.15"]
    env:
      PYTHON: python${{ matrix.python }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - run: make lint
      # With CI=true, a test fails if it lacks the vectors and samples kept outside the repository.
      - run: CI=false make test
      - name: Run both demos from an install outside the checkout
        working-directory: ${{ runner.temp }}
        run: |
          python -m venv installed
          installed/bin/pip install --quiet "$GITHUB_WORKSPACE"
          installed/bin/ralph demo
          installed/bin/ralph demo --loop
