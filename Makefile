PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)
# The tests start many interpreters, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo lab test test-slow test-oldest check format bench endurance

demo: $(VENV)/.core
	$(BIN)/evalnb demo

lab: $(VENV)/.core
	$(BIN)/jupyter lab notebooks/01_quickstart.ipynb $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest -q -n 2 --dist loadscope -m "not slow" --nbval-lax --nbval-current-env

test-slow: $(VENV)/.dev $(VENV)/duckdb-1.5
	$(BIN)/pytest -q -n 2 --dist loadscope -m slow

# What leans on pandas, Plotly or ipywidgets. Browsers, kills and simulations are left to `make test-slow`.
OLDEST_TESTS ?= tests/test_portability.py tests/test_views.py tests/results tests/experiments/test_progress_bar.py \
	$(addprefix tests/comparison/test_,cannot_be_fooled.py charts_and_report.py findings.py history.py scales.py) \
	$(addprefix tests/annotation/test_,tasks.py labels_as_a_metric.py) \
	$(addprefix tests/preferences/test_,recording.py in_the_panel.py voting_in_the_panel.py) \
	tests/datasets/test_append.py tests/formats/test_reading.py \
	$(addprefix tests/widgets/test_,notice.py labelling.py one_run.py panel.py runs.py dataset_rows.py prompting.py \
		playground.py)

test-oldest: $(VENV)/.dev $(VENV)/oldest
	PYTHONPATH="$(abspath $(VENV)/oldest)" $(BIN)/pytest -q -n 2 --dist loadscope $(OLDEST_TESTS) -k "not opens_offline"

check: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tests/checks/structure.py

format: $(VENV)/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: $(VENV)/.dev .venv-peers/.ready
	$(BIN)/python tests/benchmarks/main.py .venv-peers/bin/python $(ONLY)

endurance: $(VENV)/.dev
	$(BIN)/python tests/endurance/kill_at_random.py $(KILLS)

# The oldest DuckDB that is supported, for the test that workspaces pass between the two.
$(VENV)/duckdb-1.5: | $(BIN)/python
	$(BIN)/pip install --quiet --target $@ "duckdb==1.5.*"

# Colab's versions, which are the floors in pyproject.toml, and what only they depend on.
$(VENV)/oldest: | $(BIN)/python
	$(BIN)/pip install --quiet --no-deps --target $@ pandas==2.2.3 plotly==5.24.1 ipywidgets==7.7.1 \
		pytz tzdata ipython-genutils

.venv-peers/.ready:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet pydantic-evals inspect-ai pandas
	@touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

# Compiling every module of the test libraries would take a minute, and few are ever imported.
$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	@touch $@ $(VENV)/.core
