# Every target installs what it lacks, and says so first. See docs/contributing.md.

BIN := .venv/bin
# One worker more than cores, since tests wait. In the order of the folders, each shared stack
# starts once per worker and the short tests come last.
WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
PYTEST_ARGS ?= --numprocesses $(WORKERS) --maxprocesses 4 --dist loadfile --no-loadscope-reorder

WEB_PACKAGES := apps/web/node_modules/.package-lock.json
WEB_BUILD := services/api/crewdock_api/web/static/index.html
WEB_SOURCES := $(shell find apps/web -name node_modules -prune -o -type f -print 2>/dev/null)
HAS_WEB := $(wildcard apps/web/package.json)
HAS_NPM := $(shell command -v npm)

.PHONY: compose-check
.PHONY: help bench check demo test lint lint-python lint-web test-web test-python web pins
.PHONY: contracts contracts-release
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-18s %s\n", $$1, $$2 }' Makefile

demo: .venv/.runtime $(if $(HAS_NPM),web) ## Take a sample project to a tested branch (scripted model)
	@tools/install demo-programs
	CREWDOCK_DEV_IMAGES=python CREWDOCK_DEMO_IMAGE=crewdock-local/python:3.11 \
		tools/with-docker $(BIN)/crewdock demo $(DEMO_ARGS)

# On a new machine, the programs and images arrive while the linters run.
test: .venv/.dev ## Run every check and every test
	@$(MAKE) --no-print-directory lint-python & python=$$!; \
	$(MAKE) --no-print-directory lint-web test-web web & web=$$!; \
	tools/install test-programs && tools/with-docker true; failed=$$?; \
	wait $$python || failed=1; wait $$web || failed=1; exit $$failed
	@$(MAKE) --no-print-directory test-python

check: lint-python ## The quick part: Python's lint and types, unit and in-process tests
	$(BIN)/pytest tests/unit tests/inprocess -m "not docker and not slow" --quiet \
		--numprocesses auto --maxprocesses 4 --dist worksteal

lint: lint-python lint-web ## Check style, types and imports

lint-python: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

lint-web: $(if $(HAS_WEB),$(WEB_PACKAGES))
	$(if $(HAS_WEB),cd apps/web && npm run lint && npm run typecheck)

test-web: $(if $(HAS_WEB),$(WEB_PACKAGES)) ## Run the web app's unit tests
	$(if $(HAS_WEB),cd apps/web && npm test </dev/null)

test-python: .venv/.dev web ## Run pytest; PYTEST_ARGS picks the tests
	@tools/install test-programs
	tools/with-docker $(BIN)/pytest $(PYTEST_ARGS)

.PHONY: chaos
chaos: FAULTS ?= 200
chaos: SEED ?= 1
chaos: PARTS ?= 4
chaos: AT_ONCE ?= 1
chaos: .venv/.dev ## Run sessions under FAULTS random faults, in PARTS from SEED on (scripted model)
	@tools/install test-programs
	tools/with-docker $(BIN)/python -m tests.chaos --faults $(FAULTS) --parts $(PARTS) --seed $(SEED) \
		--at-once $(AT_ONCE)

.PHONY: policy-check
policy-check: COMMANDS ?= 5000
policy-check: SEED ?= 1
policy-check: .venv/.dev ## Compare policy with real shells, on COMMANDS lines drawn from SEED
	@tools/install test-programs
	CREWDOCK_LOG_LEVEL=warning \
		tools/with-docker $(BIN)/python -m tests.integration.policy --lines $(COMMANDS) --seed $(SEED)

web: $(if $(HAS_WEB),$(WEB_BUILD)) ## Build the web app into the api's package

contracts: | $(BIN)/python ## Write the OpenAPI and AsyncAPI documents, the flow's diagram and the table of facts
	$(BIN)/python tools/contracts.py docs/reference
	$(BIN)/python tools/schema.py docs/reference/crewdock.schema.json
	$(BIN)/python tools/flow_diagram.py docs/concepts.md
	$(BIN)/python tools/facts_table.py docs/reference/facts.md

contracts-release: contracts ## At a release: later changes must stay compatible with these
	$(BIN)/python tools/contracts.py tests/contract/released
	$(BIN)/python tools/surface.py tests/contract/released

$(BIN)/python:
	@tools/install python

bench: .venv/.dev ## Measure against LangGraph and bare Docker, or AGAINST another checkout; MEASURES, QUICK=1
	@tools/install demo-programs
	$(if $(AGAINST),,@tools/install peer)
	tools/with-docker $(BIN)/python -m bench $(if $(AGAINST),--against $(AGAINST)) \
		$(if $(QUICK),--quick) $(MEASURES)

compose-check: .venv/.dev ## Build the image and run docker-compose.yml through the whole chain
	@tools/install test-programs
	tools/compose-check

.PHONY: cluster-check
cluster-check: .venv/.dev ## Start a one-node cluster, and run the manifests and sandboxes as pods on it
	@tools/install cluster-programs
	tools/cluster-check $(CHECK_ARGS)

pins: ## Bring constraints.txt in line with pyproject.toml, keeping the pins that still fit
	@tools/install pins $(PINS_ARGS)

.venv/.runtime: pyproject.toml constraints.txt
	@tools/install python
	@touch $@

.venv/.dev: pyproject.toml constraints.txt
	@tools/install python --group dev
	@touch $@ .venv/.runtime

$(WEB_PACKAGES): apps/web/package.json apps/web/package-lock.json
	@tools/install web

$(WEB_BUILD): $(WEB_PACKAGES) $(WEB_SOURCES)
	cd apps/web && npm run build
