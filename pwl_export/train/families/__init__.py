"""A module for each method, with its `Family`. To add a method, add a module: the command and `auto` find it here."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pwl_export.train.search.family import Family

# The names come from the files, so that `--help` can list them without waiting for scikit-learn.
METHODS = tuple(name.replace("_", "-") for _, name, _ in pkgutil.iter_modules(__path__) if not name.startswith("_"))


def find_family(method: str) -> "type[Family]":
    module = import_module(f"{__name__}.{method.replace('-', '_')}")
    [family] = [kind for kind in vars(module).values() if isinstance(kind, type) and vars(kind).get("name") == method]
    return family
