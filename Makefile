PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

.PHONY: api demo links test

demo: .venv/installed links
	$(BIN)/denoisezoo demo

test: .venv/installed-test links
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p denoisezoo
	$(BIN)/mypy benchmarks docs
	PYTHONPATH=.links $(BIN)/lint-imports --no-cache
	@# Two workers fill two cores, and further threads would only spin.
	OPENBLAS_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

api: .venv/installed links
	$(BIN)/python docs/write_api.py

# Editors and checkers cannot follow setup.cfg's renamed folders, so they read this tree of links in the installed shape.
links:
	rm -rf .links
	mkdir -p .links/denoisezoo
	cd .links/denoisezoo && ln -s ../../zoo/[!_]* ../../zoo/__init__.* ../../cli ../../datasets ../../export ../../recipes .

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: setup.cfg requirements-*.txt $(BIN)/uv
	$(INSTALL) -e .
	touch $@

.venv/installed-test: setup.cfg requirements-*.txt $(BIN)/uv
	$(INSTALL) -e '.[test]'
	touch $@
