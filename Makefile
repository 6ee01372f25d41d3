PYTHON ?= python3
BIN := .venv/bin

DATA ?= ../shared
SEED ?= 0
MINUTES ?= 4
EXAMPLES ?= 100
CPU_TORCH := $(if $(PIP_FIND_LINKS),--find-links "$(PIP_FIND_LINKS)",--torch-backend cpu)

.PHONY: run test harnesses raycast extension torch sequences interruptions properties lint bench lock

run: .venv/ready
	$(BIN)/threadark serve

test: .venv/ready
	$(BIN)/pytest -q -n auto

harnesses: .venv/ready
	$(BIN)/python -m tests.harnesses -v $(if $(LATEST),--latest) --only $(ONLY)

raycast: .venv/ready
	$(BIN)/pytest -q tests/raycast/test_raycast.py -k '$(ONLY)'

extension: .venv/ready
	$(BIN)/pytest -q tests/browser/test_extension.py

torch: .venv/ready
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/torch
	$(BIN)/uv pip install --quiet --python .venv/torch $(CPU_TORCH) torch==2.13.0
	$(BIN)/uv pip install --quiet --python .venv/torch -c requirements.lock '.[sentence-transformers]' pytest hypothesis
	.venv/torch/bin/pytest -q tests/retrieval/semantic/test_semantic.py -k the_extra

sequences: .venv/ready
	$(BIN)/python -m tests.faults.sequences --seed $(SEED) --minutes $(MINUTES)

interruptions: .venv/ready
	EVERY_STEP=1 $(BIN)/pytest -q -n auto tests/faults tests/ops/sync/test_interruptions.py

properties: .venv/ready
	EXAMPLES=$(EXAMPLES) $(BIN)/pytest -q -n auto -m hypothesis

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/ready
	$(BIN)/python -m tests.bench $(DATA) $(ONLY)

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --custom-compile-command 'make lock' \
		--no-annotate --group dev --extra symbols pyproject.toml -o requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'uv>=0.8'

.venv/ready: pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	@touch $@
