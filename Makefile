PYTHON ?= python3
BIN := .venv/bin
SWIPL = $(BIN)/python -m horncell.bridge.install -q --on-warning=status --on-error=status

.PHONY: run setup test lint bench model-check reference lock

run: setup
	@$(BIN)/horncell serve --example $(ARGS)

setup: .venv/ready
	@$(SWIPL) -g true -t halt

.venv/ready: pyproject.toml requirements.lock
	@echo "Installing the Python packages into .venv (once; about 1.5 GB)."
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirements requirements.lock --editable .
	$(BIN)/python -m compileall -q py
	@touch $@

test: setup
	$(SWIPL) -g run_tests -t halt plunit/all.pl
	$(BIN)/python -m horncell.arc.toolkit
	$(BIN)/pytest -q -n 3 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/horncell reference docs/tools.md --check
	$(SWIPL) -g check -t halt plunit/all.pl
	$(SWIPL) -g check -t halt pl/client/console.pl

bench: setup
	$(BIN)/python tests/bench $(ARGS)

model-check: setup
	$(BIN)/python tests/bench model --url "$(URL)" --model "$(MODEL)"

reference: setup
	$(BIN)/horncell reference docs/tools.md

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev --extra traces pyproject.toml --output-file requirements.lock
