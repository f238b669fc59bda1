PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# cython-lint calls pycodestyle by its name.
export PATH := $(abspath $(BIN)):$(PATH)
COMPILED := $(shell find seal_py -name '*.pyx' -o -name '*.pxd' -o -name '*.c' -o -name '*.h')
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
INSTALL := $(PIP) install
# A file's tests share clusters and runs, so each file stays in one process. Many tests wait,
# so three processes keep two cores busy.
PYTEST := $(BIN)/python -m pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder
SANITIZED := build/sanitized
SANITIZER_FLAGS := -Og -fsanitize=address,undefined -fno-sanitize-recover=all
KERNEL_TESTS ?= tests/test_fuzz.py tests/core/test_sorting.py tests/script/test_pairs.py \
	tests/formats/variants/test_reader.py \
	tests/pipeline/test_consensus_reads.py tests/pipeline/test_packing.py \
	$(addprefix tests/formats/test_,$(addsuffix .py,bgzf fastq fastq_deflate gzip_ranges templates \
		read_structure)) \
	$(addprefix tests/tools/,$(addsuffix .py,seqal/test_alignment seqal/test_placement \
		demux/test_sheet demux/test_output_folder \
		demux/test_records demux/test_matching markdup/test_stages markdup/test_umis \
		qc/test_figures qc/test_sites recab/test_model \
		call/test_fuzz call/test_genotypes call/test_gvcf call/test_depth call/test_amplicons \
		call/test_ready_to_use genotype/test_fuzz genotype/test_sites consensus/test_model \
		somatic/test_fuzz))
# RHEL 8's glibc. On RHEL 7's, pip would find no wheel of pysam.
WHEEL_PLATFORM := manylinux_2_28_$(shell uname -m)
# LDSHARED leaves out Python's own link flags, which may hold a path of this machine.
WHEEL_LINKER := $(CC) -shared build/wheel/old_glibc.o -lm -Wl,@build/wheel/wraps
PRINT_BUILD_NEEDS := import sys, tomllib; \
	print(*tomllib.load(sys.stdin.buffer)["build-system"]["requires"], sep="\n")
# Tests start hundreds of processes, and each would compile Seal anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo wheel test quick lint sanitize clean

install: $(VENV)/.installed

demo: install
	$(BIN)/seal demo seal-demo

# setuptools would pack whatever an earlier build left in build/lib.*.
wheel: $(VENV)/.wheel-tools
	rm -rf build/wheel build/lib.* build/bdist.* dist/*.whl
	mkdir -p build/wheel
	$(CC) -O2 -fPIC -fvisibility=hidden -c deploy/old_glibc.c -o build/wheel/old_glibc.o
	nm build/wheel/old_glibc.o | sed -n 's/.* __wrap_/--wrap=/p' >build/wheel/wraps
	LDSHARED='$(WHEEL_LINKER)' $(PIP) wheel --no-deps --no-build-isolation --wheel-dir build/wheel .
	$(BIN)/auditwheel repair --plat $(WHEEL_PLATFORM) --only-plat --wheel-dir dist build/wheel/*.whl

test: $(VENV)/.test-tools
	$(PYTEST)

quick: $(VENV)/.test-tools
	SEAL_QUICK=1 $(PYTEST) --numprocesses 2 -r fE

lint: $(VENV)/.test-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(filter %.pyx %.pxd,$(COMPILED))
	$(BIN)/mypy
	$(BIN)/lint-imports

# The instrumented build lives in a copy, so that the ordinary one stays as it is.
sanitize: $(VENV)/.test-tools
	mkdir -p $(SANITIZED)
	ln -sfn ../../shared build/shared
	tar -c --exclude '*.so' seal_py tests workflows setup.py pyproject.toml README.md LICENSE \
		| tar -x -C $(SANITIZED)
	cd $(SANITIZED) && SEAL_BUILD_FLAGS='$(SANITIZER_FLAGS)' \
		$(abspath $(BIN))/python setup.py --quiet build_ext --inplace
	cd $(SANITIZED) && PYTHONPATH=$$PWD PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so.6)" \
		$(abspath $(BIN))/python -m pytest --capture=sys $(KERNEL_TESTS)

clean:
	rm -rf build dist $(VENV) *.egg-info
	find seal_py -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# In VENV, and not in a new environment for each wheel, where Cython would translate all files again.
$(VENV)/.wheel-tools: pyproject.toml | $(BIN)/python
	$(BIN)/python -c '$(PRINT_BUILD_NEEDS)' <$< >$@.txt
	$(INSTALL) --requirement $@.txt 'auditwheel>=6.4' patchelf
	touch $@

$(VENV)/.installed: pyproject.toml setup.py $(COMPILED) | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.test-tools: pyproject.toml setup.py $(COMPILED) | $(BIN)/python
	$(INSTALL) --editable '.[test,lint]'
	touch $(VENV)/.installed $@
