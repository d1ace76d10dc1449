PYTHON ?= python3
BIN := .venv/bin
FRAMEWORKS ?= .venv/frameworks
# One worker more than there are cores, since many tests wait on a deadline or a subprocess.
PARALLEL ?= -n $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1) --dist worksteal

.PHONY: eval demo test test-frameworks test-live test-lowest test-wheel docs coverage lint bench bench-wide bench-gate bench-proxy

eval: .venv/.runtime  ## Replay the example suites and print their report.
	$(BIN)/agentroute eval

demo: .venv/.runtime  ## Replay a harmless and a harmful edit of a prompt through the gate.
	@demo/run $(BIN)/agentroute

test: .venv/.dev  ## Run the tests.
	$(BIN)/pytest -q $(PARALLEL)

test-frameworks: $(FRAMEWORKS)/.python $(FRAMEWORKS)/.node  ## Test other frameworks, and Node, on loopback.
	NODE_PACKAGES=$(abspath $(FRAMEWORKS))/node $(FRAMEWORKS)/py/bin/pytest -q tests/frameworks

test-live: .venv/.runtime  ## Make a dozen paid calls to OpenRouter, for at most about $0.25. Needs a key.
	$(BIN)/python scripts/live_check.py

test-lowest: .venv/.dev  ## Run the tests on the lowest versions that pyproject.toml allows.
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --no-deps --resolution lowest-direct pyproject.toml \
		--extra pytest --extra mcp --extra otel --extra dask --output-file .venv/lowest.txt
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv/lowest --constraint .venv/lowest.txt --editable '.[dev]'
	.venv/lowest/bin/pytest -q $(PARALLEL)

test-wheel: .venv/.dev  ## Follow the tutorial in an environment that holds only the wheel and its pytest extra.
	$(PYTHON) -m venv --clear .venv/wheel
	.venv/wheel/bin/pip install --quiet --constraint constraints.txt '.[pytest]'
	AGENTROUTE_TEST_VENV=.venv/wheel $(BIN)/pytest -q tests/test_tutorial.py

docs: .venv/docs/.installed  ## Build the manual as a site in build/site. A broken link fails it.
	rm -rf build/pages
	mkdir -p build/pages
	cp -R README.md CHANGELOG.md CONTRIBUTING.md docs build/pages
	.venv/docs/bin/zensical build --clean --strict

coverage: .venv/.dev  ## Run the tests with branch coverage, subprocesses included.
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest -q $(PARALLEL)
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

bench-gate: .venv/.runtime  ## Simulate the gate, and print its error rates. For options: ARGS=--help
	$(BIN)/python -m benchmarks.gate $(ARGS)

bench-proxy: .venv/.runtime  ## Time a replay through the proxy beside aimock. Needs npm.
	$(BIN)/python -m benchmarks.proxy $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.runtime

.venv/docs/.installed: constraints.txt
	$(PYTHON) -m venv .venv/docs
	.venv/docs/bin/pip install --quiet --constraint constraints.txt zensical
	touch $@

$(FRAMEWORKS)/.python: pyproject.toml tests/frameworks/requirements.in tests/frameworks/constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(FRAMEWORKS)/py
	$(BIN)/uv pip install --quiet --python $(FRAMEWORKS)/py --constraint tests/frameworks/constraints.txt \
		--requirement tests/frameworks/requirements.in --editable .
	touch $@

$(FRAMEWORKS)/.node: tests/frameworks/node/package.json tests/frameworks/node/package-lock.json
	mkdir -p $(FRAMEWORKS)/node
	cp $^ $(FRAMEWORKS)/node
	npm ci --silent --no-audit --no-fund --prefix $(FRAMEWORKS)/node
	touch $@
