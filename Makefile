PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

DATA ?= $(or $(SKPRIOR_DATA),build/data)

.PHONY: demo test test-all test-install lint docs bench bench-quick bench-methods bench-decisions bench-relevance bench-speech bench-sizes bench-gpu

demo: $(INSTALLED)
	$(BIN)/python examples/demo.py

test: $(INSTALLED)
	$(BIN)/python -m pytest -n auto --dist loadgroup

test-all: $(INSTALLED)
	$(BIN)/python -m pytest -n auto --dist loadgroup -m ""

test-install: $(INSTALLED)
	rm -rf build/install
	$(BIN)/python -m build --outdir build/install .
	$(PYTHON) -m venv build/install/venv
	build/install/venv/bin/python -m pip install --constraint constraints.txt build/install/*.whl
	build/install/venv/bin/python -I tests/installed.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	rm -rf docs/generated build/docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/docs

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks --data "$(DATA)"

bench-quick: $(INSTALLED)
	$(BIN)/python -m benchmarks --data "$(DATA)" --quick

bench-methods: $(INSTALLED)
	$(BIN)/python -m benchmarks --data "$(DATA)" --methods

bench-decisions: $(INSTALLED)
	$(BIN)/python -m benchmarks --data "$(DATA)" --decisions

bench-relevance: $(INSTALLED)
	$(BIN)/python -m benchmarks --data "$(DATA)" --relevance

bench-speech: $(INSTALLED)
	$(BIN)/python -m benchmarks --data "$(DATA)" --speech

bench-sizes: $(INSTALLED)
	$(BIN)/python -m benchmarks --sizes

bench-gpu: $(INSTALLED)
	$(BIN)/python -m benchmarks.gpu

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --no-compile --constraint constraints.txt --editable ".[test,lint,docs]"
	touch $@
