PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
DEMO := build/demo
LOWEST := build/lowest

.PHONY: demo test test-lowest test-whoosh clean

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-test: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@

demo: $(VENV)/installed
	rm -rf $(DEMO) && mkdir -p $(DEMO)
	$(BIN)/trigram-index train samples/training --output $(DEMO)/mail.model \
		$(foreach code,fr de es,--dictionary en-$(code)=samples/dictionaries/en-$(code).tsv)
	$(BIN)/trigram-index index samples/mail --index $(DEMO)/index \
		--rules samples/rules.toml --model $(DEMO)/mail.model
	$(BIN)/trigram-index search 'passeport OR Pass OR pasaporte' --index $(DEMO)/index --limit 3
	$(BIN)/trigram-index reclassify --index $(DEMO)/index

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

clean:
	rm -rf $(VENV) build dist
