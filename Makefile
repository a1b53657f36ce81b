# Each target makes its own virtual environment, and again whenever pyproject.toml changes.
PYTHON ?= python3
# The release that the project is tested and measured with.
TORCH ?= torch==2.13.0

.PHONY: demo test

demo: .venv-project/installed
	cd project && ../.venv-project/bin/python -m spacy project run all

test: .venv-dev/installed
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/ruff check .
	.venv-dev/bin/mypy
	PATH="$(CURDIR)/.venv-dev/bin:$$PATH" OMP_NUM_THREADS=1 pytest -q -n 2

# .venv-NAME holds the package with its extra NAME.
.venv-%/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -q '$(TORCH)'
	$(@D)/bin/python -m pip install -q -e '.[$*]'
	touch $@
