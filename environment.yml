# Everything needed to build, test and lint infer. `make` installs it into .env/.
name: infer
channels:
  - conda-forge
dependencies:
  - gxx=15
  - cmake
  - ninja
  - ccache
  - libonnx=1.22
  - onednn-cpu-threadpool=3.13
  - libhwy
  - cli11
  - nlohmann_json
  - libzip
  - re2
  - libutf8proc
  - gtest
  - clang-22
  - clang-tools=22
  - clang-format=22
  - ruff
  - mypy
  - python=3.11
  - onnx=1.22
  - nanobind
  - numpy
  - pytest
