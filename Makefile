# Both `make report` and `make test` set up .venv first. Choose its Python with PYTHON=...
PYTHON ?= $(shell python3.11 -c "" 2>/dev/null && echo python3.11 || echo python3)
BIN := .venv/bin
# An editable install is not compiled, which slows every start where Python may not write bytecode.
COMPILE := $(BIN)/python -m compileall -q boundcheck

# Claims and tests run one to a core, so BLAS threads would only get in the way.
export OMP_NUM_THREADS ?= 1
export OPENBLAS_NUM_THREADS ?= 1

.PHONY: report test lint smoke

report: .venv/.installed
	@rm -f reports/catalog.json
	$(BIN)/boundcheck check --no-cache --html reports/catalog.html --json reports/catalog.json; status=$$?; \
	$(BIN)/python -m benchmarks.verdict_table reports/catalog.json reports/verdicts.md && exit $$status

test: lint
	$(BIN)/pytest -n auto

smoke: .venv/.installed-dev
	UV=$(BIN)/uv bash .ci/smoke

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	$(COMPILE)
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	$(COMPILE)
	@touch .venv/.installed $@
