PYTHON ?= python3
BIN := .venv/bin

.PHONY: install browser run test test-gpu lint

install: .venv/.installed

# torch goes first, so that pip takes the machine's own build of it where one is configured.
.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt torch
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

run: install
	$(BIN)/python -m src.run task=jisr_align trainer.devices=1 $(ARGS)

# The pages are tested in a real browser. Playwright fetches its own where the system has none to give.
browser: install
	@command -v chromium || command -v chromium-browser || command -v google-chrome || \
	  { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium; } || \
	  $(BIN)/playwright install chromium

test: install browser
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

test-gpu: install
	$(BIN)/pytest tests/accelerator --accelerator=real $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
