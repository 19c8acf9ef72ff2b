# Needs only Python 3.11 or later and make. Choose another Python with `make PYTHON=python3.12`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
# Passed to pytest by `make test`, and to bench/race.py by `make bench`.
ARGS ?=
# A folder that bench/install_peers.sh has filled. With it, `make bench` times dbt too.
PEERS ?=
# What `make test-warehouses` tests, and where it installs their plugins and servers.
WAREHOUSES ?= trino spark snowflake bigquery
WAREHOUSE_HOME ?= .warehouses

# Every command would otherwise compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo install lint format test test-install test-warehouses bench clean
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-16s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/.installed ## Set up, and build examples/shop
	cd examples/shop && "$(BIN)/headrace" build
	cd examples/shop && "$(BIN)/headrace" show --quiet --select fct_daily_revenue

install: $(VENV)/.installed-dev ## Set up for development. The browser tests also need Chromium

lint: install ## Check style, types and import layers
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

format: install ## Format the code
	"$(BIN)/ruff" check --select I --fix .
	"$(BIN)/ruff" format .

test: lint ## Run every check and test. Installs Postgres if there is none
	sh tests/warehouses/postgres.sh install
	"$(BIN)/pytest" -q -n auto $(ARGS)

test-install: install ## Install from a wheel and from a git URL, and build the example with each
	sh tests/install.sh "$(BIN)/python"

test-warehouses: install ## Test the adapter plugins on local servers. Needs micromamba and Java 17
	sh tests/bridge/run.sh "$(BIN)/python" "$(WAREHOUSE_HOME)" "$(WAREHOUSES)" $(ARGS)

bench: $(VENV)/.installed ## Time a generated project, such as ARGS="--models 200" PEERS=/tmp/peers
	"$(BIN)/python" bench/race.py "headrace='$(BIN)/headrace'" \
		$(if $(PEERS),"v2='$(abspath $(PEERS))/dbt-v2' --partial-parse") $(ARGS)

clean: ## Remove what the demo and the checks wrote
	rm -rf dist .*_cache .hypothesis
	rm -rf examples/shop/target examples/shop/logs examples/shop/shop.duckdb*

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Headrace needs Python 3.11 or later.")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(VENV)/bin/pip
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(VENV)/bin/pip
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.installed
