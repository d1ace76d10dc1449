PYTHON ?= python3
BIN := .venv/bin

.PHONY: eval test coverage lint bench bench-wide

eval: .venv/.runtime  ## Replay the example suites and print their report.
	$(BIN)/agentroute eval

test: .venv/.dev  ## Run the tests.
	$(BIN)/pytest -q -n auto

coverage: .venv/.dev  ## Run the tests with branch coverage, subprocesses included.
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest -q -n auto
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

lint: .venv/.dev  ## Check style, types and the direction of imports.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench:  ## Time this project beside its peers. For options: make bench ARGS=--help
	$(PYTHON) -m benchmarks.compare $(ARGS)

bench-wide:  ## Time the other features at two sizes, with their peak memory.
	$(PYTHON) -m benchmarks.wide $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.runtime
