PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

# Without bytecode, each of the many processes that the tests start would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: quickstart quick test lint benchmarks benchmarks-tiny wheel-test develop deep rivals

quickstart: .venv/installed
	$(BIN)/fer-bench run quickstart
	@echo "To have fer-bench on your PATH: . $(BIN)/activate"

# It lists any test that takes over a second, which should then be marked slow.
quick: develop
	$(BIN)/pytest --numprocesses 2 -m "not slow" --durations 5 --durations-min 1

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

# Shows that every benchmark still runs. Its figures mean nothing.
benchmarks-tiny: develop
	$(BIN)/python -m benchmarks --tiny

wheel-test: develop
	.ci/installed

develop: .venv/installed-dev

# The tests of pretrained networks skip until this has run.
deep: develop
	$(INSTALL) '.[deep]'
	$(BIN)/python -c "from fer_bench.features.embedding import Embedding; Embedding().files"
	$(BIN)/python -c "from fer_bench.networks.files import network_files; network_files('timm/resnet18.a1_in1k')"

# The tests of mealpy's algorithms skip until this has run. Its own requirements would downgrade NumPy.
rivals: develop
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps mealpy==3.0.3

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ .venv/installed
