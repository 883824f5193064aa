PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/svmserve demo

test: .venv/installed-dev
	$(BIN)/pytest

# mypy needs the package's folder to have the package's name.
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	folder=$$(mktemp -d) && ln -s "$(CURDIR)" "$$folder/svmserve" && cd "$$folder" && \
	"$(CURDIR)/$(BIN)/mypy" --config-file svmserve/pyproject.toml \
		--cache-dir "$(CURDIR)/.mypy_cache" -p svmserve; \
	status=$$?; rm -r "$$folder"; exit $$status

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@# KServe's client needs older libraries than ours, so it gets a folder of its own.
	$(BIN)/pip install --quiet --upgrade --no-warn-conflicts --target .venv/kserve kserve==0.21.0
	touch $@
