PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEVICE ?= cpu
GPU ?= gpu

.PHONY: demo test test-gpu test-gpu-simulated lint generate bench

demo: $(VENV)/.plot
	$(BIN)/graphlab demo

test: $(VENV)/.test
	$(BIN)/pytest -q -n auto

# The first line fails without a GPU, where the tests would only skip.
test-gpu: $(VENV)/.test $(VENV)/.$(GPU)
	$(BIN)/python -c 'import graphlab as mx; mx.nd.zeros(1, mx.gpu())'
	$(BIN)/pytest -q -n 4 -k 'gpu or cuda'

test-gpu-simulated: $(VENV)/.test $(VENV)/.gpu-simulated
	GRAPHLAB_SIMULATION_DIR=$(VENV)/simulation \
		$(BIN)/pytest -q -n auto --simulate-gpu tests/executor/cuda

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

generate: $(VENV)/.test
	$(BIN)/python -m tools

bench: $(VENV)/.$(if $(filter gpu,$(DEVICE)),$(GPU),plot)
	@$(BIN)/python -m benchmarks --device $(DEVICE) $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# pip compiles no editable install, and under PYTHONDONTWRITEBYTECODE every process would do it again.
$(addprefix $(VENV)/.,plot gpu gpu-cuda13 gpu-simulated test lint): $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[$*]'
	$(BIN)/python -m compileall -q graphlab benchmarks
	touch $@
