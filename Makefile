PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: quickstart test lint benchmarks develop

quickstart: .venv/installed
	$(BIN)/fer-bench run quickstart
	@echo "To have fer-bench on your PATH: . $(BIN)/activate"

test: develop
	$(BIN)/pytest --numprocesses 2 --durations 10

lint: develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/installed
	$(INSTALL) '.[bench]'
	$(BIN)/python -m benchmarks

develop: .venv/installed-dev

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ .venv/installed
