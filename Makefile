# `make run` and `make test` do all their own set-up. They need Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
COMPOSE := docker compose -f deploy/compose.yml

.PHONY: run test lint boards check-boards up up-demo down

run: $(VENV)/.run
	$(BIN)/spiralwatch serve $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

boards: $(VENV)/.dev
	$(BIN)/python -m grafana.boards

check-boards: $(VENV)/.dev
	$(BIN)/python -m grafana.boards --check

up:
	@sh deploy/make-env
	$(COMPOSE) up --build --detach --wait
	@echo "spiralwatch: http://127.0.0.1:8471  Grafana: http://127.0.0.1:3000  Secrets: deploy/.env"

up-demo: up
	$(COMPOSE) --profile demo up --build --detach --no-deps demo

down:
	$(COMPOSE) --profile demo down

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("spiralwatch needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing spiralwatch into $(VENV)" >&2
	$(INSTALL) -e .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing spiralwatch and its test tools into $(VENV)" >&2
	$(INSTALL) -e '.[dev]'
	@touch $@ $(VENV)/.run
