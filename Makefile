# Every target sets up what it needs, given Python 3.11 or newer.
PYTHON ?= python3
PROFILE ?= laptop
MINUTES ?= 60
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check

.PHONY: book test lint unit smoke gpu clean

book: $(VENV)/.book ## build _build/html/index.html
	$(BIN)/blockid build --profile $(PROFILE) --device $(or $(DEVICE),cpu) --out _build

test: lint unit smoke ## everything that CI checks

lint: $(VENV)/.dev ## style, types and import layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

unit: $(VENV)/.dev ## the tests, on two single-threaded workers
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 -m "not site and not gpu"

smoke: $(VENV)/.dev ## every chapter from nothing, then every page in a browser
	$(BIN)/blockid build --profile smoke --out _build/smoke
	BLOCKID_SITE=_build/smoke/html $(BIN)/pytest -n 2 --dist loadfile -rs -m site tests/book

gpu: $(VENV)/.dev ## the GPU tests, both speed targets, then paper runs, all within MINUTES
	$(BIN)/python -m benchmarks.gpu --minutes $(MINUTES) --device $(or $(DEVICE),auto)

clean: ## remove built books; records and data sets stay
	rm -rf _build

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "blockid needs Python 3.11 or newer: try make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

# The book comes with all that the commands under its tables need.
$(VENV)/.book: EXTRAS := book,sweep,pretrained
$(VENV)/.dev: EXTRAS := dev
$(VENV)/.book $(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing blockid[$(EXTRAS)] in $(VENV). The first time, this takes a few minutes and about 7 GB."
	$(PIP) install --quiet --constraint constraints.txt --editable ".[$(EXTRAS)]"
	@touch $@
