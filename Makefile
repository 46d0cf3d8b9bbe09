PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

.PHONY: demo test

demo: .venv/installed
	$(BIN)/denoisezoo demo

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@# mypy cannot follow setup.cfg's renamed folders, so it reads an installed copy.
	rm -rf build
	$(INSTALL) --no-deps --reinstall --target build/typed .
	MYPYPATH=build/typed $(BIN)/mypy -p denoisezoo
	MYPYPATH=build/typed $(BIN)/mypy benchmarks
	@# Two workers fill two cores, and further threads would only spin.
	OPENBLAS_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: setup.cfg $(BIN)/uv
	$(INSTALL) -e .
	touch $@

.venv/installed-test: setup.cfg $(BIN)/uv
	$(INSTALL) -e '.[test]'
	touch $@
