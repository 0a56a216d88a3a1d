PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run test test-gpu lint

install: .venv/.installed

# torch goes first, so that pip takes the machine's own build of it where one is configured.
.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt torch
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

run: install
	$(BIN)/python -m src.run task=jisr_align trainer.devices=1 $(ARGS)

test: install
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

test-gpu: install
	$(BIN)/pytest tests/accelerator --accelerator=real $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
