PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-arm test-systemd test-kills lint bench

demo: $(VENV)/.demo
	$(BIN)/inkgate demo

test: $(VENV)/.test
	tests/install-tools.sh
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-arm: $(VENV)/.test
	tests/arm.sh $(BIN)

test-systemd: $(VENV)/.test
	tests/systemd.sh $(BIN)

test-kills: $(VENV)/.test
	INKGATE_KILLS=200 $(BIN)/pytest -s tests/desk/test_end_to_end.py -k kills

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.test
	tests/install-tools.sh
	$(BIN)/python -m benchmarks

# $(VENV)/.EXTRA records that the extra is installed.
$(VENV)/.%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
