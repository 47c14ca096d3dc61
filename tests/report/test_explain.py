"""The rules in words are run, and must give the model's answers."""

import re
from dataclasses import replace

import numpy as np
import pytest
from conftest import PENGUINS
from models import RULES, binary, chain, few_probes, oddly_named, random_model

from pwl_export import AllAtOnceClassifier, ClassTreeClassifier, load
from pwl_export.model import Column, Encoding, Frame
from pwl_export.report.document import Code, Table, as_markdown, as_text
from pwl_export.report.words import describe, justify
from pwl_export.report.words.formulas import Formulas


def printed_lines(model):
    return next(block.lines for block in describe(model) if isinstance(block, Code))


def python(text):
    return text.replace(" is not ", " != ").replace(" is ", " == ")


def test_the_printed_sums_classify_the_rows_as_the_model_does(penguins):
    model = AllAtOnceClassifier().fit(*penguins).model_
    rows = penguins[0].dropna()
    labels, sums = zip(*(line.split(": ", 1) for line in printed_lines(model)), strict=True)
    values = np.array([eval(python(one), dict(rows)) for one in sums])
    assert (np.array(labels)[values.argmax(axis=0)] == model.predict(rows)).all()
    assert np.abs(values.T - model.scores(rows) / Formulas(model, model.rule.planes).unit).max() < 0.01 * values.std()


def test_a_printed_tree_runs_as_python(penguins):
    rows = penguins[0].dropna()
    cases = [
        (ClassTreeClassifier().fit(*penguins).model_, rows.to_dict("records")),
        (chain(9), [{"x0": x, "x1": 0} for x in range(-5, 99)]),
        (random_model("tree", 3, plain=True, columns=1, bits=4), [{"x0": x} for x in range(-300, 300, 7)]),
    ]
    for model, records in cases:
        program = "\n".join(re.sub(r': "?(.+?)"?$', r': found.append("\1")', line) for line in printed_lines(model))
        found = []
        for record in records:
            exec(python(program), {"found": found} | record)
        columns = {name: [record[name] for record in records] for name in model.features}
        assert found == [str(model.classes[c]) for c in replace(model, min_margin=0).predict_index(columns)]


@pytest.mark.parametrize(
    ("weight", "bias", "rule"),
    [(1, 0, "x >= 10.25"), (3, -6, "x >= 10.75"), (3, -7, "x >= 10.75"), (-3, 6, "x < 10.5"), (-3, 7, "x < 10.75")],
)
def test_one_column_reads_as_a_threshold(weight, bias, rule):
    model = binary([weight], bias, encoding=Encoding((Column.number("x", 2, 40),), 99))
    assert printed_lines(model) == [f"if {rule}: yes", "else: no"]
    assert all((model.predict([[x]])[0] == "yes") == eval(rule) for x in np.arange(9, 12, 0.125))


def test_one_category_reads_as_a_test():
    model = binary([0, -1], 1, encoding=Encoding((Column.category("the colour", ("red", "blue"), 5),), 9))
    assert printed_lines(model)[0] == 'if "the colour" is not "blue": yes'


def test_contributions_are_what_each_value_changes(penguins):
    model = AllAtOnceClassifier(bits=8).fit(*penguins).model_
    row = {name: [value] for name, value in penguins[0].iloc[0].items()}
    second, best = np.argsort(model.scores(row)[0])[-2:]

    def lead(values):
        scores = model.scores(values)[0]
        return (scores[best] - scores[second]) / Formulas(model, model.rule.planes).unit

    *_, table = justify(model, Frame(row))
    shown = {cells[0]: float(cells[2]) for cells in table.rows}
    assert shown.pop("(total)") == pytest.approx(lead(row), rel=1e-3)
    assert shown.pop("(a typical row)") == pytest.approx(lead({name: [None] for name in row}), rel=1e-3)
    assert shown == pytest.approx({name: lead(row) - lead(row | {name: [None]}) for name in shown}, rel=1e-3)


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_and_row_can_be_explained(rule):
    heading = (
        "Path" if rule in ("tree", "dag") else "Deciding region" if rule in ("argmax", "regions") else "Pairwise votes"
    )
    for model in (random_model(rule, seed) for seed in range(4)):
        assert "Rule\n----" in as_text(describe(model))
        rows = few_probes(model)
        for at in range(0, len(rows), len(rows) // 9):
            row = rows.take(slice(at, at + 1))
            text, [index] = as_text(justify(model, row)), model.predict_index(row)
            assert ("No class" if index < 0 else str(model.classes[index])) in text.split("\n\n")[1]
            assert heading in text or "a value is missing" in text


def test_users_text_stays_text_in_markdown():
    assert as_markdown([Table(["a_b", "<i>"], [["x|y", "_[z](w)*"]])]).splitlines()[::2] == [
        r"| a_b | \<i> |",
        r"| x\|y | \_\[z\](w)\* |",
    ]
    assert as_markdown([Code(["```"])]) == "````\n```\n````\n"
    assert len(printed_lines(oddly_named())) == len("\n".join(printed_lines(oddly_named())).splitlines()) == 2


def test_the_command(cli, penguin_file, penguins):
    assert cli("explain", penguin_file, "--format", "markdown").out.startswith("## Model")
    by_number = cli("explain", penguin_file, PENGUINS, "--row", 200).out
    assert f"The class is {load(penguin_file).predict(penguins[0])[199]}" in by_number
    typed = ",".join(f"{name.upper()}={value}" for name, value in penguins[0].iloc[199].items())
    assert cli("explain", penguin_file, "--row", typed).out == by_number
    assert "only 344 rows" in cli("explain", penguin_file, PENGUINS, "--row", 345).err
    assert "no column 'wings'" in cli("explain", penguin_file, "--row", "wings=2").err
