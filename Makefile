PYTHON ?= python3
BIN := .venv/bin

SERVERS ?= $(CURDIR)/.servers
DETECTRON2 := .detectron2

.PHONY: demo test test-cluster test-detectron2 test-wheel lint install lock docs secrets

demo: install
	$(BIN)/motionmill demo

# One thread in each test process, or they fight over the cores.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile \
		--ignore tests/cluster --ignore tests/with_detectron2

test-cluster: install $(SERVERS)/bin/weed
	PATH="$(SERVERS)/bin:$$PATH" OMP_NUM_THREADS=1 $(BIN)/pytest -q tests/cluster

$(SERVERS)/bin/weed:
	micromamba create --yes --quiet --prefix $(SERVERS) --channel conda-forge \
		postgresql redis-server seaweedfs docker-compose

# Detectron2 is not on PyPI, and conda-forge's build brings a torch of its own.
test-detectron2: $(DETECTRON2)/installed
	OMP_NUM_THREADS=1 $(DETECTRON2)/bin/python -m pytest -q tests/with_detectron2

$(DETECTRON2)/installed: pyproject.toml
	micromamba create --yes --quiet --prefix $(CURDIR)/$(DETECTRON2) --channel conda-forge \
		'detectron2=*=cpu*' python=3.12 pip
	$(DETECTRON2)/bin/python -m pip install --editable . pytest hypothesis httpx
	touch $@

test-wheel: install
	rm -rf build dist
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .
	.ci/installed "file://$$(realpath dist/*.whl)"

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
