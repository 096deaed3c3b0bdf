# make          build $(BUILD)/bin/infer
# make run      read a handwritten digit with the demo model
# make python   build the Python module, in $(BUILD)/python
# make wheel    build its wheel, in $(PACKAGES)
# make package  build that and the archive of the command and the library
# make install  put the archive's tree under $(PREFIX)
# make examples   build the example in C++
# make test     build and run the tests
# make test-models   fetch and export real models, and compare with ONNX Runtime
# make test-package  test the archive with the system's compilers, and the static library
# make test-wheel    test the wheel in a plain virtual environment, with Ray and ONNX Runtime's clients
# make test-pip      the same, and beside PyTorch, for what `pip install git+file://...` builds from HEAD
# make test-neon     cross-compile the kernel tests for AArch64, and run them under QEMU
# make gpu-pack      pack the device tests and the race against PyTorch, for a machine with a GPU
# make test-sanitized   run the tests under AddressSanitizer and UBSan, and fuzz briefly
# make fuzz     fuzz each target for $(FUZZ_SECONDS), and sweep through damage and failed allocations
# make soak     run many models on many threads for $(SOAK_SECONDS)
# make lint     check formatting, and run the linters
# make format   format the C++ and the Python

BUILD ?= build
JOBS ?= $(shell nproc)
EXPORTERS ?= build-suite/export
ZOO ?= build-suite/zoo
NEON ?= build-neon
PACKAGES ?= build-package
SANITIZED ?= build-address
FUZZ_SECONDS ?= 1200
SOAK_SECONDS ?= 600
PREFIX ?= /usr/local
# A Python from outside the environment. For test-wheel it must be 3.11, as the environment's is.
PYTHON ?= python3.11
# GoogleTest's source, as Debian's and Ubuntu's package googletest installs it.
GOOGLETEST ?= /usr/src/googletest
ON_PATH := $(shell for name in micromamba mamba conda; do command -v $$name || true; done)
CONDA ?= $(firstword $(ON_PATH) $(MAMBA_EXE) $(CONDA_EXE))

ENV := $(CURDIR)/.env
INSTALLED := .env/.installed
# So that builds of the wheel, here or in pip's clone, find this build's objects in the cache.
export CCACHE_BASEDIR ?= $(CURDIR)
IN_ENV := PATH="$(ENV)/bin:$$PATH"
TREE := infer-$(shell grep -oP 'infer VERSION \K[0-9.]+' CMakeLists.txt)
ARCHIVE := $(PACKAGES)/$(TREE)-linux-$(shell uname -m).tar.gz
CROSS := $(abspath $(NEON))/tools
CROSS_CXX := $(CROSS)/bin/aarch64-conda-linux-gnu-g++
CXX_FILES = $(shell find src tests examples cmake -name '*.h' -o -name '*.cc')

.PHONY: all run python wheel examples test test-wheel test-pip test-models test-neon lint format clean
.PHONY: install archive package test-package gpu-pack
.PHONY: test-sanitized instrumented fuzz soak
.DELETE_ON_ERROR:
.NOTPARALLEL:

all: $(BUILD)/build.ninja
	@$(IN_ENV) cmake --build $(BUILD) --parallel $(JOBS) --target infer infer_plugins

run: all
	@printf '\nThis is models/digit.npy:\n\n' && cat models/digit.txt && echo
	$(BUILD)/bin/infer run models/digits.onnx --input models/digit.npy

python: $(BUILD)/build.ninja
	@$(IN_ENV) cmake --build $(BUILD) --parallel $(JOBS) --target infer_python

wheel: $(INSTALLED)
	rm -f $(PACKAGES)/*.whl
	$(IN_ENV) INFER_ENV="$(ENV)" CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) \
	  pip wheel --no-build-isolation --no-deps --wheel-dir $(PACKAGES) .

install: all
	$(IN_ENV) cmake --install $(BUILD) --strip --prefix "$(PREFIX)"

archive: all
	rm -rf $(PACKAGES)/$(TREE)
	@$(IN_ENV) cmake --install $(BUILD) --strip --prefix $(PACKAGES)/$(TREE)
	tar --create --gzip --owner 0 --group 0 --file $(ARCHIVE) --directory $(PACKAGES) $(TREE)

package: archive wheel

examples: $(BUILD)/build.ninja
	@$(IN_ENV) cmake --build $(BUILD) --parallel $(JOBS) --target detect_voice

test: $(BUILD)/build.ninja
	@$(IN_ENV) cmake --build $(BUILD) --parallel $(JOBS)
	@$(IN_ENV) ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error

test-package: archive
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) tests/package/run $(ARCHIVE) "$(ENV)"

test-wheel: wheel
	tests/installed/run $(PYTHON) $(PACKAGES)/*.whl

test-pip:
	tests/installed/run $(PYTHON) "git+file://$(CURDIR)" $$(grep ^torch== models/requirements.txt)

test-models: python examples $(EXPORTERS)/.installed
	@$(IN_ENV) cmake --build $(BUILD) --parallel $(JOBS)
	$(EXPORTERS)/bin/python models/build_zoo.py $(ZOO)
	$(EXPORTERS)/bin/python models/build_suite.py $(ZOO) \
	  minilm resnet18 resnet50 smollm2_decode whisper_encoder piper silero_vad
	INFER_CASES=$(ZOO) PYTHONPATH=$(BUILD)/python:bench:examples \
	  $(EXPORTERS)/bin/python -B -m pytest -q -p no:cacheprovider tests/models

gpu-pack: $(BUILD)/build.ninja $(EXPORTERS)/.installed
	$(EXPORTERS)/bin/python -B bench/gpu/export_graphs.py $(BUILD)/gpu-graphs
	@$(IN_ENV) cmake --build $(BUILD) --parallel $(JOBS) --target gpu_pack

# The ordinary build's programs run on the instrumented library, which spares compiling them again.
instrumented: $(BUILD)/build.ninja $(SANITIZED)/build.ninja
	@$(IN_ENV) cmake --build $(BUILD) --parallel $(JOBS)
	@$(IN_ENV) cmake --build $(SANITIZED) --parallel $(JOBS) \
	  --target infer_internals fuzz_models fuzz_files

test-sanitized: instrumented
	$(IN_ENV) tests/fuzz/run $(BUILD) $(SANITIZED) short

fuzz: instrumented
	$(IN_ENV) tests/fuzz/run $(BUILD) $(SANITIZED) $(FUZZ_SECONDS)

soak: $(BUILD)/build.ninja
	@$(IN_ENV) cmake --build $(BUILD) --parallel $(JOBS) --target soak
	$(BUILD)/bin/soak $(SOAK_SECONDS)

# The tests of oneDNN's convolutions are left out with it, and QEMU aborts if a forked child starts
# a thread.
test-neon: $(NEON)/build/build.ninja
	@$(IN_ENV) cmake --build $(NEON)/build --parallel $(JOBS)
	$(CROSS)/bin/qemu-execve-aarch64 -L $(CROSS)/aarch64-conda-linux-gnu/sysroot \
	  -E LD_LIBRARY_PATH="$$(dirname $$($(CROSS_CXX) -print-file-name=libstdc++.so.6))" \
	  $(NEON)/build/kernel_tests --gtest_filter='-OtherConvolutions.*:*ForkedChild'

# The environment's g++ searches its include folder unasked, so clang-tidy has to be told.
lint: python
	@$(IN_ENV) clang-format --dry-run --Werror $(CXX_FILES)
	$(IN_ENV) ruff format --check
	$(IN_ENV) ruff check
	$(IN_ENV) mypy $(BUILD)/python/infer
	$(IN_ENV) MYPYPATH=$(BUILD)/python mypy
	@$(IN_ENV) cmake --build $(BUILD) --target build.ninja
	$(IN_ENV) run-clang-tidy -quiet -hide-progress -p $(BUILD) -j $(JOBS) \
	  -extra-arg=-idirafter"$(ENV)/include"

format: $(INSTALLED)
	@$(IN_ENV) clang-format -i $(CXX_FILES)
	@$(IN_ENV) ruff format

clean:
	rm -rf $(BUILD)

# CMake links the environment's libraries by rpath, so the programs need nothing activated.
$(BUILD)/build.ninja: $(INSTALLED)
	$(IN_ENV) cmake -S . -B $(BUILD) -G Ninja -DCMAKE_PREFIX_PATH="$(ENV)" \
	  -DCMAKE_CXX_COMPILER="$(ENV)/bin/g++" -DCMAKE_CXX_COMPILER_LAUNCHER="$(ENV)/bin/ccache" \
	  -DCMAKE_COMPILE_WARNING_AS_ERROR=ON

$(SANITIZED)/build.ninja: $(INSTALLED)
	$(IN_ENV) cmake -S . -B $(SANITIZED) -G Ninja -DCMAKE_PREFIX_PATH="$(ENV)" \
	  -DCMAKE_CXX_COMPILER="$(ENV)/bin/clang++-22" -DINFER_SANITIZE=ON \
	  -DINFER_PYTHON=OFF -DINFER_INSTALL=OFF

$(NEON)/build/build.ninja: $(NEON)/.installed
	$(IN_ENV) cmake -S tests/neon -B $(NEON)/build -G Ninja -DCMAKE_SYSTEM_NAME=Linux \
	  -DCMAKE_CXX_COMPILER="$(CROSS_CXX)" -DCMAKE_C_COMPILER="$(CROSS_CXX:g++=gcc)" \
	  -DCMAKE_PREFIX_PATH="$(abspath $(NEON))/arm" -DGOOGLETEST="$(GOOGLETEST)"

$(NEON)/.installed: | $(INSTALLED)
	"$(CONDA)" create --yes --prefix "$(CROSS)" --override-channels --channel conda-forge \
	  gxx_impl_linux-aarch64=15 sysroot_linux-aarch64=2.28 qemu-execve-aarch64=10
	CONDA_SUBDIR=linux-aarch64 "$(CONDA)" create --yes --prefix "$(abspath $(NEON))/arm" \
	  --override-channels --channel conda-forge --no-deps 'libhwy>=1.3'
	@touch $@

$(EXPORTERS)/.installed: models/requirements.txt | $(INSTALLED)
	$(IN_ENV) python -m venv $(EXPORTERS)
	$(EXPORTERS)/bin/pip install --quiet --requirement $<
	@touch $@

$(INSTALLED): environment.yml
	$(if $(CONDA),,$(error infer installs its compiler and libraries with micromamba, mamba or \
	  conda, and none of them is on PATH. Install one, and run make again))
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env \
	  $(if $(wildcard .env/conda-meta),update,create) --prefix "$(ENV)" --file $<
	@touch $@
