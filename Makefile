PYTHON ?= python3
BIN := .venv/bin

SERVERS ?= $(CURDIR)/.servers

.PHONY: demo test test-cluster lint install lock docs secrets

demo: install
	$(BIN)/motionmill demo

# One thread in each test process, or they fight over the cores.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile --ignore tests/cluster

test-cluster: install $(SERVERS)/bin/weed
	PATH="$(SERVERS)/bin:$$PATH" OMP_NUM_THREADS=1 $(BIN)/pytest -q tests/cluster

$(SERVERS)/bin/weed:
	micromamba create --yes --quiet --prefix $(SERVERS) --channel conda-forge \
		postgresql redis-server seaweedfs docker-compose

secrets:
	$(PYTHON) docker/new_env.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint requirements.txt --editable '.[airflow,dev]'
	$(BIN)/motionmill weights
	touch $@

# Pins what .venv holds now.
lock:
	$(BIN)/pip freeze --exclude-editable --exclude motionmill > requirements.txt

docs: install
	$(BIN)/python docs/reference.py > docs/reference.md
