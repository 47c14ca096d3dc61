import copy
import json
import pickle
import re
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pytest
from models import network, random_forest, random_model, with_probabilities

from pwl_export import AutoClassifier, InputError, load, to_c, to_onnx, to_sql, verify_exports
from pwl_export.model import Construction, Planes, Profile
from pwl_export.model.fileformat import VERSION, dumps
from pwl_export.report.document import as_text
from pwl_export.report.words import describe
from pwl_export.verify.report import FAILED, NOT_RUN

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("v*/*.model.json")), ids=lambda path: path.name)
def test_saved_samples_open_and_predict_the_same(sample):
    recorded = json.loads(sample.with_name(sample.name.replace(".model.", ".answers.")).read_text(encoding="utf-8"))
    model = load(sample)
    assert model.predict(recorded["rows"]).tolist() == recorded["labels"]
    assert model.fingerprint == recorded["fingerprint"]
    assert dumps(model) == sample.read_text(encoding="utf-8")
    if model.has_scores:
        assert model.scores(recorded["rows"]).tolist() == recorded["scores"]
    if model.calibration:
        expected = np.array(recorded["probabilities"], dtype=float)
        np.testing.assert_allclose(model.predict_proba(recorded["rows"]), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["penguins.h", "penguins.onnx", "penguins.sql", "shared-nodes.h"])
def test_an_export_of_the_first_release_fails_and_is_to_be_made_again(name):
    export = SAMPLES / "v1/exports" / name
    [result] = verify_exports(load(SAMPLES / f"v1/{export.stem}.model.json"), file=export).results
    if result.status == NOT_RUN:
        pytest.skip(result.detail)
    assert result.status == FAILED
    assert result.detail.endswith("export it again")


@pytest.mark.parametrize("export", sorted(SAMPLES.glob("v1/exports/*.[ho]*")), ids=lambda path: path.name)
def test_the_names_in_a_released_export_stay(export):
    model = load(SAMPLES / f"v1/{export.stem}.model.json")
    if export.suffix == ".h":
        public = export.read_text(encoding="utf-8").partition("The rest is private")[0]
        names = set(re.findall(r"#define (\w+ +\S+)|(\w+\(.*\));", re.sub(" +", " ", public)))
        now = re.sub(" +", " ", to_c(model))
        assert len(names) > 10
        gone = {name for name in map("".join, names) if name not in now}
        now_spelt_out = {"MODEL_CATEGORY_C2_A 0", "MODEL_CATEGORY_C2_A_2 1"}
        assert gone == (now_spelt_out if export.stem == "shared-nodes" else set())
    elif export.suffix == ".onnx":
        then, now = onnx.load(export).graph, to_onnx(model, proba=True).graph
        assert (now.input, now.output) == (then.input, then.output)


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("v[12]/*.model.json")), ids=lambda path: path.name)
def test_an_earlier_file_keeps_its_fingerprint_until_its_model_changes(sample, tmp_path):
    model, path = load(sample), tmp_path / "model.json"
    pickle.loads(pickle.dumps(load(sample))).save(path)
    assert load(path).fingerprint == model.fingerprint
    document = json.loads(sample.read_bytes())
    path.write_text(json.dumps(document, sort_keys=True))
    assert load(path).fingerprint == model.fingerprint
    path.write_text(json.dumps(document | {"method": "edited"}))
    assert load(path).fingerprint != model.fingerprint
    changed = replace(model, method="changed")
    changed.save(path)
    assert json.loads(path.read_bytes())["version"] == VERSION
    assert load(path).method == "changed"
    assert load(path).fingerprint == changed.fingerprint != model.fingerprint


def test_every_format_version_has_samples():
    assert all(any(SAMPLES.glob(f"v{version}/*.model.json")) for version in range(1, VERSION + 1))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "not JSON"),
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: "[1]", "not a pwl-export model"),
        (lambda text: text.replace(f'"version": {VERSION}', '"version": 99'), "version 99 is newer"),
        (lambda text: text.replace('"biases"', '"bias"'), "lacks 'biases'"),
        (lambda text: text.replace('"biases": [', '"biases": [1.5, '), "whole numbers"),
        (lambda text: text.replace('"biases": [', '"biases": [true, '), "whole numbers"),
        (lambda text: text.replace('"limit": ', '"limit": 99'), "feature limit"),
    ],
)
def test_a_damaged_file_names_the_cause(damage, message, penguin_model, tmp_path):
    (tmp_path / "model.json").write_text(damage(dumps(penguin_model)))
    with pytest.raises(InputError, match=message):
        load(tmp_path / "model.json")


def test_a_file_saved_by_a_windows_editor_opens(penguin_model, tmp_path):
    (tmp_path / "model.json").write_text(dumps(penguin_model), encoding="utf-8-sig", newline="\r\n")
    assert load(tmp_path / "model.json").fingerprint == penguin_model.fingerprint


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(2, len(value))):
            yield from places(value[key], (*path, key))


@pytest.mark.parametrize(
    ("rule", "seed"), [("regions", 3), ("tiebreak", 2), ("memberships", 1), ("dag", 5), ("layers", 0), ("forest", 2)]
)
@pytest.mark.slow
def test_any_value_anywhere_gives_a_working_model_or_a_clear_error(rule, seed, tmp_path):
    make = {"layers": partial(network, columns=4), "forest": partial(random_forest, columns=4, classes=3)}
    model = make.get(rule, partial(random_model, rule, columns=4, planes=4, classes=3))(seed)
    if rule == "forest":
        model = replace(model, rule=replace(model.rule, tables=model.rule.tables[:4], trees=model.rule.trees[:1]))
    model = with_probabilities(model)
    prototypes = np.zeros((3, len(model.encoding.features)), dtype=int)
    construction = Construction(prototypes, [0, 1, 2], [[0, 1], [1, 2]], [[0.1, 4, 90.5, 7]], 0.1)
    document = json.loads(dumps(replace(model, profile=Profile.of(np.eye(4)), construction=construction)))
    assert_damage_is_harmless(document, tmp_path)


@pytest.mark.parametrize("name", ["projected", "penguins"])
@pytest.mark.slow
def test_likewise_in_a_file_of_version_1(name, tmp_path):
    assert_damage_is_harmless(json.loads((SAMPLES / f"v1/{name}.model.json").read_bytes()), tmp_path)


def assert_damage_is_harmless(document, tmp_path):
    values = [None, True, -1, 0, 2**63, -(2**63), 10**400, 1.5, float("nan"), "", "*/", "\0", "\ud800", [], [[]], {}]
    opened, exported = 0, set()
    for *parents, key in list(places(document))[1:]:
        for value in values:
            holder = damaged = copy.deepcopy(document)
            for parent in parents:
                holder = holder[parent]
            holder[key] = value
            (tmp_path / "model.json").write_text(json.dumps(damaged))
            try:
                model = load(tmp_path / "model.json")
            except InputError:
                continue
            opened += 1
            row = np.zeros((1, len(model.features)))
            assert model.predict(row).shape == (1,)
            assert model.fingerprint in exported or all(
                (to_c(model), to_sql(model), to_onnx(model), as_text(describe(model)))
            )
            exported.add(model.fingerprint)
            if model.calibration:
                assert model.predict_proba(row).sum() == pytest.approx(1)
    assert opened


def test_a_long_text_among_numbers_costs_no_memory():
    tracemalloc.start()
    with pytest.raises(InputError, match="whole numbers"):
        Planes([[1]], [0] * 3_000 + ["x" * 3_000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.zeros((2, 20_001)), [0, 1], "20,001 features; the limit is 20,000"),
        (np.zeros((2_002, 1)), np.arange(2_002) // 2, "1,000"),
    ],
)
@pytest.mark.slow
def test_what_passes_a_limit_is_refused_before_training(X, y, message):
    with pytest.raises(InputError, match=message):
        AutoClassifier().fit(X, y)


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "huge.json").open("wb") as stream:
        stream.truncate(2**27 + 1)
    with pytest.raises(InputError, match="128"):
        load(tmp_path / "huge.json")
