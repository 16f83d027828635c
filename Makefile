# Another interpreter: make demo PYTHON=/path/to/python3.13
RECENT := import sys; sys.exit(sys.version_info < (3, 12))
PYTHON ?= $(shell for p in python3 python3.12 python3.13 python3.14 \
	"$${PYENV_ROOT:-$$HOME/.pyenv}"/versions/3.1[2-9]*/bin/python3; \
	do "$$p" -c '$(RECENT)' 2>/dev/null && echo "$$p" && break; done)
BIN := .venv/bin

.PHONY: demo test lint test-slow test-lowest

demo: .venv/with-test
	$(BIN)/hawkdove demo

test: .venv/with-test
	$(BIN)/pytest -q -n 2 --dist loadscope

test-slow: .venv/with-dev
	$(BIN)/pytest -q -n 2 -m slow --durations=15

test-lowest: | $(BIN)/python
	.ci/lowest

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@"$(PYTHON)" -c '$(RECENT)' 2>/dev/null || { \
	  echo "hawkdove needs Python 3.12 or later. Install it, or name it: make PYTHON=/path/to/python"; exit 1; }
	"$(PYTHON)" -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
