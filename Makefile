# Every target makes its own virtual environment under .venvs/.
PYTHON ?= python3

# The gallery examples to run; the others are shown without their output.
EXAMPLES ?= plot_

.PHONY: demo test test-oldest lint docs

demo: .venvs/examples/ready
	.venvs/examples/bin/python examples/demo.py

test: .venvs/test/ready
	.venvs/test/bin/python -m pytest --numprocesses logical --maxprocesses 4 --dist loadfile

test-oldest:
	$(PYTHON) -m venv --clear .venvs/oldest
	.venvs/oldest/bin/pip install --quiet --constraint constraints-oldest.txt --editable ".[test]"
	.venvs/oldest/bin/python -m pytest --numprocesses logical --maxprocesses 4 --dist loadfile

lint: .venvs/lint/ready
	.venvs/lint/bin/ruff check .
	.venvs/lint/bin/ruff format --check .
	.venvs/lint/bin/mypy

docs: .venvs/docs/ready
	.venvs/docs/bin/sphinx-build -W --keep-going \
		-D sphinx_gallery_conf.filename_pattern=$(EXAMPLES) docs docs/_build/html

.venvs/%/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
