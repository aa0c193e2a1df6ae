PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEVICE ?= cpu

.PHONY: demo test lint bench

demo: $(VENV)/.plot
	$(BIN)/graphlab demo

test: $(VENV)/.test
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.$(if $(filter gpu,$(DEVICE)),gpu,plot)
	@$(BIN)/python -m benchmarks --device $(DEVICE) $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.plot $(VENV)/.gpu $(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
