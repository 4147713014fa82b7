# Each target makes .venv and installs what it needs and lacks, saying so first.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check
CPYTHONS := $(addprefix $(BIN)/cpython-,3.10 3.12 3.13 3.14 3.14t)

.PHONY: demo test test-quick test-heavy lint bench fuzz lock clean

demo: .venv/runtime
	@scripts/system-packages demo
	$(BIN)/triage demo

test: lint .venv/compilers $(BIN)/clang++-23 $(CPYTHONS)
	@scripts/system-packages test
	$(BIN)/pytest -q -n 2 --dist loadfile -m "not heavy" $(ARGS)

test-quick: .venv/dev
	$(BIN)/pytest -q -n 2 --quick $(ARGS)

test-heavy: .venv/compilers
	@scripts/system-packages test
	test -d .venv/heavy || $(PIP) --no-deps --target .venv/heavy -r requirements/heavy.txt
	PYTHONPATH=.venv/heavy $(BIN)/pytest -q -m heavy $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	@scripts/system-packages bench
	$(BIN)/python -m benchmarks $(ARGS)

fuzz: .venv/compilers
	@scripts/system-packages test
	$(PIP) atheris
	$(BIN)/python -m tests.fuzz $(ARGS)

lock: .venv/runtime
	$(PIP) uv
	$(BIN)/uv pip compile -q --no-header --no-annotate --python-version 3.11 pyproject.toml -o requirements/runtime.lock
	$(BIN)/uv pip compile -q --no-header --no-annotate --python-version 3.11 pyproject.toml --extra cluster --group dev -o requirements/dev.lock

clean:
	rm -rf .venv .mypy_cache .ruff_cache .pytest_cache .import_linter_cache

.venv/runtime: pyproject.toml requirements/runtime.lock
	@PYTHON=$(PYTHON) scripts/system-packages python
	@echo "Making .venv and installing gpu-triage in it."
	$(PYTHON) -m venv .venv
	$(PIP) -r requirements/runtime.lock
	$(PIP) --no-deps -e .
	@$(BIN)/python -m compileall -q triage bisect printers
	@touch $@

.venv/dev: .venv/runtime requirements/dev.lock
	$(PIP) -r requirements/dev.lock
	@touch $@

.venv/compilers: .venv/dev requirements/compilers.txt
	@echo "Installing the compilers that the tests drive (Triton, IREE, JAX, PyTorch, nvcc): a few GB."
	$(PIP) -c requirements/dev.lock -r requirements/compilers.txt
	@touch $@

# conda-forge has clang 23 but no linker or offload tools for it, so LLVM 22's serve. They cannot read
# LLVM 23's bitcode, which is why clang itself must generate the machine code.
$(BIN)/clang++-23: | .venv/runtime
	@command -v micromamba >/dev/null || { echo "The tests need micromamba, to install clang 23." >&2; exit 1; }
	@echo "Installing clang 23 from conda-forge: 250 MB."
	micromamba create --quiet --yes --prefix $(CURDIR)/.venv/clang23 --channel conda-forge clangxx=23 >/dev/null
	rm .venv/clang23/bin/*-clang++.cfg
	echo "-B/usr/lib/llvm-22/bin -fno-offload-lto" >.venv/clang23/bin/clang++.cfg
	ln -sf ../clang23/bin/clang++ $@

# The debugger commands read these Pythons' frames, from stripped copies. A final t means free-threaded.
$(BIN)/cpython-%: | .venv/runtime
	@command -v micromamba >/dev/null || { echo "The tests need micromamba, to install Python $*." >&2; exit 1; }
	@scripts/system-packages test
	@echo "Installing Python $* from conda-forge: 50 MB."
	micromamba create --quiet --yes --prefix $(CURDIR)/.venv/cpython/$* --channel conda-forge \
		'python=$(*:t=)' 'python_abi=*=*_cp$(subst .,,$*)' >/dev/null
	mkdir -p .venv/cpython/$*/stripped
	strip -o .venv/cpython/$*/stripped/python .venv/cpython/$*/bin/python
	ln -sf ../cpython/$*/stripped/python $@
