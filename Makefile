# make          build $(BUILD)/bin/infer
# make run      read a handwritten digit with the demo model
# make python   build the Python module, in $(BUILD)/python
# make examples   build the example in C++
# make test     build and run the tests
# make test-models   fetch and export real models, and compare with ONNX Runtime
# make lint     check formatting, and run the linters
# make format   format the C++ and the Python

BUILD ?= build
JOBS ?= $(shell nproc)
EXPORTERS ?= build-suite/export
ZOO ?= build-suite/zoo
ON_PATH := $(shell for name in micromamba mamba conda; do command -v $$name || true; done)
CONDA ?= $(firstword $(ON_PATH) $(MAMBA_EXE) $(CONDA_EXE))

ENV := $(CURDIR)/.env
INSTALLED := .env/.installed
IN_ENV := PATH="$(ENV)/bin:$$PATH"
CXX_FILES = $(shell find src tests examples -name '*.h' -o -name '*.cc')

.PHONY: all run python examples test test-models lint format clean
.DELETE_ON_ERROR:
.NOTPARALLEL:

all: $(BUILD)/build.ninja
	@$(IN_ENV) cmake --build $(BUILD) --parallel $(JOBS) --target infer

run: all
	@printf '\nThis is models/digit.npy:\n\n' && cat models/digit.txt && echo
	$(BUILD)/bin/infer run models/digits.onnx --input models/digit.npy

python: $(BUILD)/build.ninja
	@$(IN_ENV) cmake --build $(BUILD) --parallel $(JOBS) --target infer_python

examples: $(BUILD)/build.ninja
	@$(IN_ENV) cmake --build $(BUILD) --parallel $(JOBS) --target detect_voice

test: $(BUILD)/build.ninja
	@$(IN_ENV) cmake --build $(BUILD) --parallel $(JOBS)
	@$(IN_ENV) ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error

test-models: python examples $(EXPORTERS)/.installed
	$(EXPORTERS)/bin/python models/build_zoo.py $(ZOO)
	$(EXPORTERS)/bin/python models/build_suite.py $(ZOO) \
	  smollm2_decode whisper_encoder piper silero_vad
	INFER_CASES=$(ZOO) PYTHONPATH=$(BUILD)/python:bench:examples \
	  $(EXPORTERS)/bin/python -B -m pytest -q -p no:cacheprovider tests/models

# The environment's g++ searches its include folder unasked, so clang-tidy has to be told.
lint: $(BUILD)/build.ninja
	@$(IN_ENV) clang-format --dry-run --Werror $(CXX_FILES)
	$(IN_ENV) ruff format --check
	$(IN_ENV) ruff check
	$(IN_ENV) mypy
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
