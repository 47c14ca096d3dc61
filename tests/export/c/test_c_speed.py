"""The forms that only a header for speed has: raw tests, leaf masks and packed inputs."""

import re
from dataclasses import replace

import numpy as np
import pytest
from compilers import COMPILERS, STRICT, run
from conftest import need
from firmware import ENTRY, counted_calls
from models import (
    FOR_SLOW_TARGETS,
    assert_exact,
    chain,
    coded_column,
    grown_forest,
    grown_tree,
    numbers,
    on_planes,
    random_model,
    random_tree,
    with_probabilities,
    with_ranges,
)

from pwl_export import flash_bytes, to_c
from pwl_export.export.c.layout import Layout
from pwl_export.export.c.size import instructions, linked_bytes
from pwl_export.model import (
    MISSING_CODE,
    AsIs,
    Column,
    Cuts,
    Encoding,
    Forest,
    Model,
    Node,
    Planes,
    Split,
    Splits,
    Tree,
)
from pwl_export.model.rules import IN_SET


def booster(seed, leaves, trees=40, shares_trees=False):
    """Enough trees, on few enough columns, that a host gets masks. Some test sets, and the classes come in no order."""
    rng = np.random.default_rng(seed)
    columns = tuple(coded_column(rng, at, plain=seed % 2) for at in range(4))
    encoding = Encoding(columns, 1_000, "reject" if seed % 3 == 2 else "fill")

    def tree(owner):
        made = random_tree(rng, owner, encoding.spans, int(rng.integers(leaves // 2, leaves)), 200)
        low, high = encoding.spans[made.splits[0].feature]
        splits, sets = list(made.splits), ()
        if made.splits[0].feature == 0:
            splits[0] = splits[0]._replace(kind=IN_SET, rank=0)
            sets = (tuple(np.unique(rng.integers(low, high + 1, 3)).tolist()),)
        values = rng.integers(4, size=(len(made.values), 4)) if shares_trees else made.values
        return Splits(None if shares_trees else owner, tuple(splits), values, sets)

    rule = Forest([3, -1, 0, 2], (), tuple(tree(int(owner)) for owner in rng.choice([0, 1, 3], trees)))
    return with_probabilities(Model(encoding, rule, tuple("abcd")))


@pytest.mark.parametrize(
    "flags", ["", "-DMODEL_NO_MASKS", "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all"]
)
@pytest.mark.parametrize(
    ("seed", "leaves", "shares_trees"), [(0, 32, False), (1, 64, False), (2, 150, False), (3, 20, True), (5, 150, True)]
)
def test_a_host_is_exact_with_masks_and_without(seed, leaves, shares_trees, flags, monkeypatch):
    need("gcc")
    model = booster(seed, leaves, 16 if leaves > 64 else 40, shares_trees)
    assert Layout(model, speed=True).masks
    monkeypatch.setenv("CC", f"gcc {flags}")
    assert_exact(model, on="c", optimize="speed")


@pytest.mark.parametrize("leaves", [32, 150])
def test_masks_are_exact_without_the_builtins_of_gcc(leaves, tmp_path):
    model = booster(1, leaves, 16)
    (tmp_path / "a.h").write_text(to_c(model, optimize="speed").replace("__GNUC__", "NO_SUCH_COMPILER"))
    assert_exact(model, file=tmp_path / "a.h")


@pytest.mark.parametrize("compiler", ["gcc", "clang++", "arm-none-eabi-gcc"])
def test_masks_build_without_a_warning_and_stay_off_a_microcontroller(compiler, tmp_path):
    need(compiler)
    (tmp_path / "a.h").write_text(to_c(booster(0, 20), optimize="speed"))
    (tmp_path / "a.c").write_text('#include "a.h"\nint entry(const float *x) { return model_predict(x); }\n')
    assembly = run(compiler, *COMPILERS[compiler], *STRICT, "-Os", "-S", tmp_path / "a.c", "-o", "-")
    assert ("model_masks_" in assembly) == (compiler != "arm-none-eabi-gcc")


def test_a_wide_table_gets_no_masks():
    rng = np.random.default_rng(0)
    encoding = Encoding(tuple(Column(f"x{at}", Cuts((0.5, 1.5)), AsIs(0)) for at in range(60)), 9)
    trees = tuple(random_tree(rng, 1, encoding.spans, 15, 99) for _ in range(60))
    assert "masks" not in to_c(Model(encoding, Forest([0, 0], (), trees), (0, 1)), optimize="speed")


@pytest.mark.parametrize("on", ["c", "cortex-m4", "avr"])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("make", [grown_tree, grown_forest])
def test_raw_tests_are_exact(make, seed, on):
    model = make(seed)
    model = with_ranges(model) if seed == 1 else model if model.calibration else with_probabilities(model)
    model = replace(model, encoding=replace(model.encoding, missing="reject")) if seed == 2 else model
    assert Layout(model, speed=True).lazy_loops
    if on != "avr" or len(model.features) < 30:
        assert_exact(model, on=on, optimize="speed", most_probes=None if on == "c" else FOR_SLOW_TARGETS)


@pytest.mark.parametrize(
    "cuts", [(-7.5, -0.5, 0.0, 3.0, 96.5), (-1e-35, 1e-35, 0.1), (1.0, 1 + 2.0**-40), (-3e9, 5.0), (2**31 - 3,)]
)
@pytest.mark.parametrize("fill", [MISSING_CODE, 0, 1])
def test_cuts_with_few_digits_and_cuts_that_floats_or_integers_cannot_hold(cuts, fill):
    encoding = Encoding((Column("x", Cuts(cuts), AsIs(fill)),), 9)
    rng = np.random.default_rng(0)
    trees = tuple(random_tree(rng, 1, [(MISSING_CODE, len(cuts) + 1)], 1, 999) for _ in range(24))
    assert_exact(Model(encoding, Forest([0, 0], (), trees), (0, 1)), on="cortex-m4", optimize="speed")


@pytest.mark.parametrize("weight", [-7, -1, 1, 3])
@pytest.mark.parametrize("exponent", [-3, 0, 4])
def test_a_plane_of_one_column_becomes_a_threshold_in_c_and_sql(weight, exponent):
    encoding = Encoding((Column.number("x", exponent, 11, 2), Column.number("y")), 99)
    planes = Planes([[weight, 0], [weight, 0], [0, weight]], [21, -20, 0])
    model = Model(encoding, Tree((Node(0, 1, 2), Node(1, ~0, ~1), Node(2, ~1, ~2)), planes=planes), tuple("abc"))
    assert len(re.findall(r"if \(!?model_above_", to_c(model, optimize="speed"))) == 3
    assert_exact(model, on=["c", "sqlite"], optimize="speed")


def test_a_tree_pays_only_for_the_columns_on_its_path():
    need("arm-none-eabi-gcc")
    nodes = tuple(Node(at, *(to if to < 63 else ~(to % 3) for to in (2 * at + 1, 2 * at + 2))) for at in range(63))
    model = Model(numbers(63), Tree(nodes, planes=Planes(np.eye(63, dtype=int), [-5] * 63)), tuple("abc"))
    assert max(count for _, count in counted_calls(model)) <= instructions(model) < 63


@pytest.mark.parametrize("columns", [4, 7, 16, 37, 70])
@pytest.mark.parametrize("limit", [127, 8_191])
def test_whole_numbers_that_are_packed_in_pairs_are_clamped_exactly(columns, limit):
    model = random_model("tree", columns, bits=8, columns=columns, planes=9, plain=True)
    model = replace(model, encoding=numbers(columns, limit), min_margin=0)
    assert Layout(model, speed=True).packed_loop
    assert_exact(model, on="cortex-m4", optimize="speed")


@pytest.mark.parametrize("seed", range(10))
def test_the_stated_flash_holds_where_most_leaves_add_nothing_or_much(seed):
    need("arm-none-eabi-gcc")
    model = replace(grown_forest(seed), optimize="speed", input_type="float32", calibration=None)
    rng = np.random.default_rng(seed)

    def changed(tree):
        values = rng.integers(2**15, size=tree.values.shape) * (rng.random(tree.values.shape) < (0.1, 1)[seed % 2])
        return replace(tree, values=values)

    model = replace(model, rule=replace(model.rule, trees=tuple(map(changed, model.rule.trees))))
    assert linked_bytes(model, to_c(model), speed=True) <= flash_bytes(model)
    assert max(count for _, count in counted_calls(model)) <= instructions(model)


def test_a_debug_build_takes_little_stack(tmp_path):
    need("arm-none-eabi-gcc")
    model = replace(booster(1, 250, trees=1), calibration=None)
    (tmp_path / "a.c").write_text(to_c(model, optimize="speed") + ENTRY)
    flags = ["-mcpu=cortex-m4", "-mthumb", "-O0", "-Werror=stack-usage=300", "-c"]
    run("arm-none-eabi-gcc", *flags, tmp_path / "a.c", "-o", tmp_path / "a.o")


@pytest.mark.parametrize("on", ["c", "onnx", "sqlite"])
def test_a_missing_value_may_have_a_code_above_every_cell(on):
    encoding = Encoding((Column("x", Cuts((1.0, 2.0)), AsIs(3)),), 9)
    trees = tuple(Splits(None, (Split(0, rank, 0, ~0, ~1, 0),), [[0, 0], [0, 2**rank]]) for rank in range(3))
    assert_exact(Model(encoding, Forest([0, 0], (), trees), (0, 1)), on=on, optimize="speed")


@pytest.mark.parametrize(("columns", "read"), [(32, 32), (64, 32), (24, 24), (40, 37), (256, 64)])
def test_the_stated_costs_hold_for_packed_columns(columns, read):
    need("arm-none-eabi-gcc")
    rng = np.random.default_rng(0)
    weights = np.zeros((3, columns), dtype=int)
    weights[:, rng.permutation(columns)[:read]] = rng.integers(9, 127, (3, read))
    model = replace(on_planes(chain(3), weights, [0, 0, 0], encoding=numbers(columns, 8_191)), optimize="speed")
    slowest = max(count for _, count in counted_calls(model))
    assert slowest <= instructions(model) <= 1.25 * slowest
    assert linked_bytes(model, to_c(model), speed=True) <= flash_bytes(model)
