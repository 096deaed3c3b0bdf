"""Build the zoo: the models that `make test-models` checks against ONNX Runtime.

python models/build_zoo.py FOLDER [CASE...]
"""

from cases import main
from zoo import (  # noqa: F401 (they register their cases)
    architectures,
    kokoro,
    published,
    published_dynamo,
    tabular,
)

if __name__ == "__main__":
    main(__doc__)
