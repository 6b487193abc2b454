PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
DEMO := build/demo
LOWEST := build/lowest

.PHONY: demo tutorial test test-lowest test-whoosh test-forks test-install test-haystack clean

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

# Most of an install's time would go on compiling modules that the tests never import.
$(VENV)/installed-test: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile --editable '.[test]'
	touch $@ $(VENV)/installed

demo: $(VENV)/installed
	rm -rf $(DEMO) && mkdir -p $(DEMO)
	$(BIN)/trigram-index train samples/training --output $(DEMO)/mail.model \
		$(foreach code,fr de es,--dictionary en-$(code)=samples/dictionaries/en-$(code).tsv)
	$(BIN)/trigram-index index samples/mail --index $(DEMO)/index \
		--rules samples/rules.toml --model $(DEMO)/mail.model
	$(BIN)/trigram-index search 'passeport OR Pass OR pasaporte' --index $(DEMO)/index --limit 3
	$(BIN)/trigram-index reclassify --index $(DEMO)/index

# Writes today's outputs into docs/tutorial.md. It needs Debian's package debian-handbook.
tutorial: $(VENV)/installed-test
	REFRESH_TUTORIAL=1 $(BIN)/pytest -q -rs tests/project/test_tutorial.py

test: $(VENV)/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2

# The tests, on the oldest release of each dependency that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct \
		--editable '.[test]'
	$(LOWEST)/bin/pytest -q -n 2

# Whoosh's own tests, with our index, field and parser swapped in. For a fork, set WHOOSH_PYTHON
# to the Python that has it installed. ARGS goes to the script, as in ARGS='-k sorting'.
WHOOSH_PYTHON ?= $(BIN)/python
test-whoosh: $(VENV)/installed-test
	$(WHOOSH_PYTHON) tests/upstream/run.py $(ARGS)

# Haystack's own Whoosh tests, on our engine.
test-haystack: $(VENV)/installed-test
	$(BIN)/python tests/upstream/run_haystack.py $(ARGS)

# The plugin's tests on each fork of Whoosh. PYTHONPATH puts the fork before any other.
FORKS ?= whoosh-reloaded whoosh3
FORK_TESTS ?= $(shell grep -lE 'whoosh|folders' tests/*/test_*.py)
test-forks: $(VENV)/installed-test
	set -e; for fork in $(FORKS); do \
		$(BIN)/pip install --quiet --upgrade --target build/forks/$$fork $$fork; \
		PYTHONPATH=$(CURDIR)/build/forks/$$fork $(BIN)/pytest -q -n 2 $(FORK_TESTS); \
	done

# The README, in a new environment. ARGS may name a wheel or a URL, and a fork with --beside.
test-install:
	$(PYTHON) scripts/check_install.py $(ARGS)

clean:
	rm -rf $(VENV) build dist
