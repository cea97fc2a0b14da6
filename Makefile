PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint install lock docs

demo: install
	$(BIN)/motionmill demo

# One thread in each test process, or they fight over the cores.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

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
