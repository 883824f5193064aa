PYTHON ?= python3
BIN := .venv/bin
UV_INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

# The tests start hundreds of processes, which must not each compile what they import.
unexport PYTHONDONTWRITEBYTECODE

# The numeric core, the estimator, the importer, stored models and tables: where old libraries would
# show. Their tests of sizes, processors and buckets are left to `make test`.
CORE_TESTS := tests/training/solvers tests/training/importing tests/training/test_estimator.py \
	tests/models/store/test_formats.py tests/compute tests/tables \
	-k 'not (large_problem or another_vector_width or another_processor or bucket)'

.PHONY: demo test test-lowest lint

demo: .venv/installed
	$(BIN)/svmserve demo

# Compiling comes first, or each process would do it for itself.
# A file's tests stay in one process, and a folder's files in a row, so that they share servers.
test: .venv/installed-dev
	$(BIN)/svmserve compile
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# Each of our own requirements at the lowest version that pyproject.toml allows.
test-lowest: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable .
	$(BIN)/uv pip freeze --quiet --python .venv/lowest --exclude-editable > .venv/lowest/pins.txt
	$(BIN)/uv pip install --quiet --python .venv/lowest --constraint .venv/lowest/pins.txt \
		botocore httpx hypothesis openpyxl pandas psutil pytest
	NUMBA_CACHE_DIR="$(CURDIR)/.venv/lowest/numba" \
		.venv/lowest/bin/pytest -W default $(CORE_TESTS)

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

# uv installs this many packages minutes sooner than pip.
.venv/installed-dev: pyproject.toml constraints.txt .ci/kserve.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(UV_INSTALL) --constraint constraints.txt --editable '.[dev]'
	$(UV_INSTALL) --target .venv/kserve --requirement .ci/kserve.txt
	touch .venv/installed $@
