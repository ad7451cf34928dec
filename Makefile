PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEVELOPING := .venv/.developing

.PHONY: run setup test lint acceptance bench constraints

run: $(INSTALLED)
	$(BIN)/harness run --grid quick

setup: $(DEVELOPING)

test: lint
	$(BIN)/pytest -n 2 --dist worksteal

lint: $(DEVELOPING)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

acceptance: $(DEVELOPING)
	$(BIN)/pytest -m acceptance

bench: $(DEVELOPING)
	$(BIN)/python -m benchmarks $(ONLY)

# Pin what is installed now. A local label such as +cpu is dropped, so that any build matches.
constraints: $(DEVELOPING)
	$(BIN)/pip list --format freeze --exclude forensic-harness --exclude pip \
		| sed 's/+.*//' > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(DEVELOPING): pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	touch $(INSTALLED) $@
