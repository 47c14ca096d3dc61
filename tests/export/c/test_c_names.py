"""The header's names, beside the user's own and each other."""

import re

import pytest
from compilers import COMPILERS, STRICT, run
from conftest import ROOT, need
from models import RULES, assert_exact, binary, deep_forest, grown_tree, imported_forest, random_model, window_model

from pwl_export import load, to_c, verify_exports
from pwl_export.export.names import Namespace
from pwl_export.model import Column, Encoding, Model, Planes, Regions

# What Arduino, Windows, 8051 compilers and the usual headers define or reserve in small letters.
TAKEN = "bit byte word boolean code data far near small interface min max abs round sq errno linux unix bool true false"


def macros(model, group):
    found = re.findall(rf'#define MODEL_{group}_(\w+) +\S+ /\* "(.*)"', to_c(model))
    assert len(dict(found)) == len(found)
    return dict(found)


def labelled(*labels):
    planes = Planes([[at] for at in range(len(labels))], [-at * at for at in range(len(labels))])
    rule = Regions(tuple(((at,),) for at in range(len(labels))))
    return Model(Encoding((Column.number("x", 0, 0),), 99), rule.on(planes), labels)


def headers_of_every_kind(optimize):
    models = [random_model(rule, at, bits=(4, 8, 16)[at % 3], columns=12) for at, rule in enumerate(RULES)]
    models += [window_model(0, 64), window_model(1, 64), imported_forest(1), deep_forest(4), grown_tree(1)]
    models += [load(ROOT / "tests/samples/v2/booster.model.json"), load(ROOT / "tests/samples/v3/derived.model.json")]
    return [to_c(model, f"m{at}", optimize=optimize) for at, model in enumerate(models)]


@pytest.mark.parametrize("optimize", ["size", "speed"])
def test_every_name_at_file_scope_has_the_prefix(optimize, tmp_path):
    need("gcc", "nm")
    for at, header in enumerate(headers_of_every_kind(optimize)):
        (tmp_path / "a.c").write_text(header)
        run("gcc", "-std=c99", "-fkeep-inline-functions", "-c", tmp_path / "a.c", "-o", tmp_path / "a.o")
        symbols = [line.split()[-1] for line in run("nm", "--defined-only", tmp_path / "a.o").splitlines()]
        names = [*symbols, *re.findall(r"#define (\w+)", header), *re.findall(r"^typedef .* (\w+);", header, re.M)]
        assert len(names) > 20
        assert [name for name in names if not name.startswith((f"m{at}_", f"M{at}_"))] == []


@pytest.mark.parametrize("optimize", ["size", "speed"])
def test_locals_are_plain_and_clash_with_no_usual_macro_or_global(optimize, tmp_path):
    need("gcc")
    headers = headers_of_every_kind(optimize)
    assert "(const float *x)" in headers[0]
    theirs = "".join(f"#define {word} )\n" for word in TAKEN.split()) + "int x, i, q, row, sum, index, scores;\n"
    system = "#include <float.h>\n#include <stddef.h>\n#include <stdint.h>\n"
    (tmp_path / "a.c").write_text(system + theirs + "".join(headers))
    run("gcc", *COMPILERS["gcc"], *STRICT, "-fsyntax-only", tmp_path / "a.c")


@pytest.mark.parametrize("name", ["x", "sum", "int", "X"])
def test_a_prefix_that_is_itself_a_name_in_the_header(name, penguin_model, tmp_path):
    (tmp_path / "a.h").write_text(to_c(penguin_model, name))
    assert_exact(penguin_model, file=tmp_path / "a.h")


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (("<=50K", ">50K"), {"LE_50K": 0, "GT_50K": 1}),
        (("A+", "A-", "B"), {"A_PLUS": 0, "A_MINUS": 1, "B": 2}),
        (("C", "C++"), {"C": 0, "C_PLUS_PLUS": 1}),
        (("C#", "C"), {"C_SHARP": 0, "C_EXACT": 1}),
        (("<5", ">5", "lt 5"), {"LT_5_EXACT": 0, "GT_5": 1, "LT_5": 2}),
        (("a b", "a_b"), {"A_SPACE_B": 0, "A_UNDERSCORE_B": 1}),
        (("A", "a"), {"UPPER_A": 0, "LOWER_A": 1}),
        (("e", "é"), {"E": 0, "U00E9": 1}),
    ],
)
def test_labels_that_differ_in_signs_get_names_that_tell_them_apart(labels, names):
    assert macros(labelled(*labels), "CLASS") == {name: labels[at] for name, at in names.items()}


def test_features_and_categories_too_and_a_header_without_those_names_fails(tmp_path):
    need("cc")
    columns = Column.category("v+", ("<1", ">1"), 9), Column.category("v-", ("on", "off"), 9)
    model = binary([1, -1, 2, -2], 0, ("<=50K", ">50K"), Encoding(columns, 9))
    assert macros(model, "FEATURE") == {"V_PLUS": "v+", "V_MINUS": "v-"}
    assert macros(model, "CATEGORY") == {
        "V_PLUS_LT_1": "<1",
        "V_PLUS_GT_1": ">1",
        "V_MINUS_ON": "on",
        "V_MINUS_OFF": "off",
    }
    header = to_c(model)
    lacking, wrong = re.sub(r"#define \w+(PLUS|MINUS|_LE_|_GT_).*", "", header), header.replace("GT_50K 1", "GT_50K 0")
    for text, passes in ((header, True), (lacking, False), (wrong, False)):
        (tmp_path / "model.h").write_text(text)
        assert verify_exports(model, file=tmp_path / "model.h").passed == passes


def test_a_namespace_numbers_on_from_where_it_stopped():
    names = Namespace(["a_3"])
    assert [names.claim(wish) for wish in ("a", "A", "a", "a_5", "A")] == ["a", "A_2", "a_4", "a_5", "A_6"]
    assert [names.claim("b") for _ in range(100_000)][-1] == "b_100000"
