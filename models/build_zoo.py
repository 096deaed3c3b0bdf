"""Build the zoo: the models that `make test-models` checks against ONNX Runtime.

python models/build_zoo.py FOLDER [CASE...]
"""

from cases import main
from zoo import architectures, kokoro, published, tabular  # noqa: F401 (they register their cases)

if __name__ == "__main__":
    main(__doc__)
