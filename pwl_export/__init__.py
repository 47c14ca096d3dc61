"""Train piecewise-linear classifiers, and export them as exact C, ONNX and SQL."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pwl_export.building import build as build
    from pwl_export.deploy import to_arduino as to_arduino
    from pwl_export.deploy import to_dbt as to_dbt
    from pwl_export.deploy import to_sql as to_sql
    from pwl_export.errors import InputError as InputError
    from pwl_export.errors import Notice as Notice
    from pwl_export.evaluating import evaluate as evaluate
    from pwl_export.export.c import flash_bytes as flash_bytes
    from pwl_export.export.c import to_c as to_c
    from pwl_export.export.onnx import to_onnx as to_onnx
    from pwl_export.importing import distil as distil
    from pwl_export.importing import from_sklearn as from_sklearn
    from pwl_export.importing import import_model as import_model
    from pwl_export.model import Model as Model
    from pwl_export.model import load as load
    from pwl_export.train.estimators import AllAtOnceClassifier as AllAtOnceClassifier
    from pwl_export.train.estimators import AutoClassifier as AutoClassifier
    from pwl_export.train.estimators import ClassTreeClassifier as ClassTreeClassifier
    from pwl_export.train.estimators import ECOCClassifier as ECOCClassifier
    from pwl_export.train.estimators import ForestClassifier as ForestClassifier
    from pwl_export.train.estimators import ObliqueTreeClassifier as ObliqueTreeClassifier
    from pwl_export.train.estimators import OneVsAllClassifier as OneVsAllClassifier
    from pwl_export.train.estimators import PairwiseClassifier as PairwiseClassifier
    from pwl_export.train.estimators import PrototypeClassifier as PrototypeClassifier
    from pwl_export.train.estimators import ScorecardClassifier as ScorecardClassifier
    from pwl_export.train.estimators import SparseTreeClassifier as SparseTreeClassifier
    from pwl_export.train.estimators import TenmotoClassifier as TenmotoClassifier
    from pwl_export.train.windows import WindowClassifier as WindowClassifier
    from pwl_export.verify import verify_exports as verify_exports

# Names load on first use, so that `--help` and `load` do not wait for scikit-learn.
_HOMES = {
    "InputError": "errors",
    "Model": "model",
    "Notice": "errors",
    "AllAtOnceClassifier": "train.estimators",
    "AutoClassifier": "train.estimators",
    "ForestClassifier": "train.estimators",
    "ScorecardClassifier": "train.estimators",
    "PrototypeClassifier": "train.estimators",
    "ClassTreeClassifier": "train.estimators",
    "ECOCClassifier": "train.estimators",
    "OneVsAllClassifier": "train.estimators",
    "PairwiseClassifier": "train.estimators",
    "TenmotoClassifier": "train.estimators",
    "ObliqueTreeClassifier": "train.estimators",
    "SparseTreeClassifier": "train.estimators",
    "WindowClassifier": "train.windows",
    "build": "building",
    "evaluate": "evaluating",
    "distil": "importing",
    "import_model": "importing",
    "flash_bytes": "export.c",
    "from_sklearn": "importing",
    "load": "model",
    "to_arduino": "deploy",
    "to_c": "export.c",
    "to_dbt": "deploy",
    "to_onnx": "export.onnx",
    "to_sql": "deploy",
    "verify_exports": "verify",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
