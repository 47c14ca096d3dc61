import re
from dataclasses import replace

import pytest
from conftest import ROOT
from models import binary

from pwl_export import flash_bytes, to_c, to_onnx, to_sql
from pwl_export.model import Regions
from pwl_export.report.words import describe
from pwl_export.verify.probes import probe_rows

MAY_IMPORT = {
    "model": set(),
    "export": {"model"},
    "databases": {"model", "export"},
    "data": {"model", "databases"},
    "evaluation": {"model"},
    "train": {"model", "export", "data", "evaluation"},
    "importing": {"model", "data", "train", "export", "evaluation"},
    "verify": {"model", "export", "databases"},
    "report": {"model", "export", "train", "evaluation", "verify"},
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    sources = [path.read_text(encoding="utf-8") for path in (ROOT / "pwl_export" / package).rglob("*.py")]
    imported = {name for source in sources for name in re.findall(r"(?:from|import) pwl_export\.(\w+)", source)}
    assert sources
    assert not re.search(r"^\s*(from \.|from pwl_export import|import pwl_export$)", "".join(sources), re.MULTILINE)
    assert imported - {package, "errors", "files", "handlers", "version"} <= MAY_IMPORT[package]


@pytest.mark.parametrize("use", [to_c, to_onnx, to_sql, flash_bytes, probe_rows, lambda model: list(describe(model))])
def test_a_rule_without_a_handler_is_named_though_its_parent_has_one(use):
    class Novel(Regions):
        pass

    model = binary([1], 0)
    with pytest.raises(NotImplementedError, match="no handler for Novel"):
        use(replace(model, rule=Novel(model.rule.by_class, planes=model.rule.planes)))
