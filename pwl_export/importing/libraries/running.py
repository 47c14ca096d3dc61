"""Running a saved model in its own library, if that is installed.

It runs in another process, since a damaged file can crash a library. This file is that process's script too.
"""

import importlib.util
import pickle
import subprocess
import sys
from typing import Any

import numpy as np

_SECONDS = 300


def elsewhere(library: str, content: bytes, numbers: Any, version: tuple[int, ...], rounds: int = 0) -> Any:
    """Return what the library predicts, or None if it cannot say. `version` is the one that wrote the file."""
    if not importlib.util.find_spec(library):
        return None
    given = pickle.dumps((library, content, numbers, version, rounds))
    try:
        done = subprocess.run(
            [sys.executable, "-P", __file__], input=given, capture_output=True, timeout=_SECONDS, check=True
        )
    except (subprocess.SubprocessError, OSError):
        return None
    return pickle.loads(done.stdout)


def predicted(library: str, model: Any, numbers: Any, rounds: int = 0) -> Any:
    if library == "xgboost":
        matrix = sys.modules[library].DMatrix(numbers, feature_types=model.feature_types, enable_categorical=True)
        return model.predict(matrix, iteration_range=(0, rounds), validate_features=False)
    return model.predict_proba(numbers) if library == "catboost" else model.predict(numbers)


def _main() -> None:
    import os
    import tempfile
    from pathlib import Path

    library, content, numbers, version, rounds = pickle.load(sys.stdin.buffer)
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the libraries print their warnings
    module = importlib.import_module(library)
    if tuple(map(int, module.__version__.split(".")[:2])) < version:
        sys.exit("a library that is older than the file may misread it without a word")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "model").write_bytes(content)
        if library == "catboost":
            model = module.CatBoostClassifier().load_model(str(path), format="json")
        else:
            model = module.Booster(model_file=bytearray(content) if library == "xgboost" else str(path))
    with answer:
        pickle.dump(np.asarray(predicted(library, model, numbers, rounds)), answer)


if __name__ == "__main__":
    _main()
