PYTHON ?= python3
WORKERS ?= 3
VENV ?= .venv
BIN := $(VENV)/bin
UV := $(or $(shell command -v uv),.tools/bin/uv)
SCRATCH_HOME := NIGHTCREW_HOME=.tools/home

# These start whole installations of their own.
INSTALLATIONS := tests/faults tests/shipping tests/test_docs.py tests/console/test_browser.py $(addprefix tests/project/,cli/test_ask.py cli/test_dev.py test_production.py)
# These migrate a database or drive Chromium. With DATABASE_URL they stay in `make test`, to be tried on both databases.
HEAVY := tests/releases tests/console/test_ways_out.py $(addprefix tests/agents/builtins/,test_demo.py test_browsing.py test_clicks.py)
SLOW := $(INSTALLATIONS) $(if $(DATABASE_URL),,$(HEAVY))
# The last two start their processes where `--quick` cannot skip them.
NEVER_QUICK := $(INSTALLATIONS) $(HEAVY) $(addprefix tests/agents/isolation/,test_readers.py test_pdf_additions.py)

.PHONY: install run demo test test-quick test-slow test-live soak bench lint docs release constraints

install: $(VENV)/installed

run: install
	@exec $(BIN)/nightcrew dev $(ARGS)

demo: install
	@$(BIN)/python -m examples.demo

test: install
	$(BIN)/pytest -n $(WORKERS) --dist=worksteal $(addprefix --ignore=,$(SLOW)) $(ARGS)

test-quick: install
	$(BIN)/pytest -n 2 --dist=worksteal --quick -rfE $(addprefix --ignore=,$(NEVER_QUICK)) $(ARGS)

test-slow: install
	$(BIN)/pytest -n 2 --dist=loadfile $(SLOW) $(ARGS)

test-live: install
	$(BIN)/pytest tests/live $(ARGS)

soak: install
	$(BIN)/python -m tests.soak $(ARGS)

bench: install .tools/peers/installed
	$(BIN)/python -m benchmarks $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(SCRATCH_HOME) $(BIN)/mypy
	$(BIN)/lint-imports
	$(SCRATCH_HOME) $(BIN)/nightcrew makemigrations --check --dry-run

docs: install
	$(BIN)/python -m tests.reference

# What every later version is tested against.
release: VERSION = $(shell $(BIN)/python -c 'from importlib.metadata import version; print(version("nightcrew").rpartition(".")[0])')
release: install
	@test ! -e tests/releases/$(VERSION).json || { echo "$(VERSION) has been released. Raise the version first."; exit 1; }
	$(BIN)/python -m tests.releases.scene tests/releases/$(VERSION).json
	$(SCRATCH_HOME) NIGHTCREW_PLUGINS= $(BIN)/nightcrew spectacular --validate --fail-on-warn \
		--file tests/releases/$(VERSION).openapi.yaml

constraints: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--output-file constraints.txt pyproject.toml $(ARGS)

$(VENV)/installed: pyproject.toml constraints.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) $(VENV)
	$(UV) pip install --quiet --compile-bytecode --python $(VENV) --constraint constraints.txt --editable '.[dev]'
	@touch $@

.tools/peers/installed: benchmarks/peers/requirements.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) .tools/peers
	$(UV) pip install --quiet --compile-bytecode --python .tools/peers --requirement $<
	@touch $@

# Debian's Python comes without pip, and with a venv module that can supply it, or the other way round.
.tools/bin/uv:
	$(PYTHON) -m pip install --quiet --target .tools uv || \
		{ $(PYTHON) -m venv .tools && .tools/bin/pip install --quiet uv; }
