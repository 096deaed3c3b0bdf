# Everything needed to build, test and lint infer. `make` installs it into .env/.
name: infer
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=15
  - cmake=4
  - ninja=1
  - ccache=4
  - patchelf=0.19
  - libabseil=20260526
  - libonnx=1.22
  - onednn-cpu-threadpool=3.13
  - libhwy=1.4
  - cli11=2
  - nlohmann_json=3
  - libzip=1
  - re2=2025
  - libutf8proc=2
  - gtest=1
  - clang-22
  - clang-tools=22
  - clang-format=22
  - ruff=0.16
  - mypy=2.3
  - python=3.11
  - onnx=1.22
  - nanobind=2
  - numpy=2
  - pytest=9
