# Each target makes its own virtual environment, again whenever pyproject.toml or a C file changes.
PYTHON ?= python3
# The release that the project is tested and measured with.
TORCH ?= torch==2.13.0
# Installing compiles no bytecode. Python does that once, for the modules that are used.
unexport PYTHONDONTWRITEBYTECODE

# What `make test-floors` runs: any arguments for pytest.
TESTS ?= -n 2

.PHONY: demo test mypy pytest test-floors test-sanitized wheels

demo: .venv-project/installed
	cd project && ../.venv-project/bin/python -m spacy project run all

test: .venv-dev/installed
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/ruff check .
	$(MAKE) -j 2 mypy pytest

mypy: .venv-dev/installed
	.venv-dev/bin/mypy

pytest: .venv-dev/installed
	PATH="$(CURDIR)/.venv-dev/bin:$$PATH" OMP_NUM_THREADS=1 pytest -q -n 2 --dist worksteal

# The tests, on the lowest version of each dependency that pyproject.toml allows.
test-floors: .venv-floors/installed
	PATH="$(CURDIR)/.venv-floors/bin:$$PATH" OMP_NUM_THREADS=1 pytest -q $(TESTS)

# The kernels' tests under AddressSanitizer. It needs Linux and GCC, and ends with a normal build.
test-sanitized: .venv-dev/installed
	CFLAGS="-fsanitize=address" .venv-dev/bin/python setup.py -q build_ext --inplace --force
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
	  ASAN_OPTIONS=detect_leaks=0 .venv-dev/bin/pytest -q tests/kernels tests/runtime tests/nn; \
	  status=$$?; .venv-dev/bin/python setup.py -q build_ext --inplace --force; exit $$status

# Wheels for this system, in wheelhouse/. On Linux this needs Docker.
wheels: .venv-dev/installed
	.venv-dev/bin/python -m pip install -q cibuildwheel
	.venv-dev/bin/python -m cibuildwheel

.venv-floors/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(PYTHON) tests/floors.py > $(@D)/floors.txt
	$(@D)/bin/python -m pip install -q --no-compile -c $(@D)/floors.txt -e '.[dev]'
	touch $@

# .venv-NAME holds the package with its extra NAME.
.venv-%/installed: pyproject.toml $(wildcard spacy_taskoov/kernels/c/*.*)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -q --no-compile '$(TORCH)'
	$(@D)/bin/python -m pip install -q --no-compile -e '.[$*]'
	touch $@
