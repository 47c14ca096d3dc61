"""Score two penguins in onnxruntime, with nothing of pwl-export loaded.

python examples/score_in_onnxruntime.py out/model.onnx
"""

import json
import sys

import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1])

# A model with categories takes one input a column, each of shape (rows, 1). A missing value is NaN, or "" in text.
text = {"island": ["Torgersen", "Biscoe"], "sex": ["male", ""]}
numbers = {
    "bill_length_mm": [39.1, 47.5],
    "bill_depth_mm": [18.7, 14.2],
    "flipper_length_mm": [181, 217],
    "body_mass_g": [3750, np.nan],
    "year": [2007, 2008],
}
inputs = {name: np.array(values, dtype=object)[:, None] for name, values in text.items()}
inputs |= {name: np.array(values, dtype=np.float32)[:, None] for name, values in numbers.items()}

# An input has its column's name, unless that clashes with an output or with another input. The metadata has them all.
names = json.loads(session.get_modelmeta().custom_metadata_map.get("inputs", "{}"))
inputs = {names.get(column, column): values for column, values in inputs.items()}

[labels] = session.run(["label"], inputs)
print(*labels)
