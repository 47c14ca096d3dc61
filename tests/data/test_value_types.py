"""One value has one meaning, by every route: files, data frames, ONNX and each database's column types."""

from decimal import Decimal

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from engines import on
from models import assert_exact, assert_exact_on_table, binary
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from pwl_export import InputError, Notice, PairwiseClassifier, from_sklearn, load, to_onnx, to_sql
from pwl_export.model import Column, Encoding, Model, Planes, Profile, Regions

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")


def namer(levels):
    """A model that answers with the level that it read, "unseen", or no class for a missing value."""
    encoding = Encoding((Column.category("x", levels, 1),), 9, "reject")
    weights = np.vstack([np.zeros(len(levels), dtype=int), np.eye(len(levels), dtype=int)])
    planes = Planes(weights, [0] * len(weights))
    return Model(encoding, Regions.argmax(np.arange(len(weights)), planes), ("unseen", *map(str, levels)))


def signer(is_flag):
    profile = Profile([-5], [10], [0], [int(is_flag)])
    model = binary([1], -1 + is_flag, ("low", "high"), Encoding((Column.number("x", 0, 0),), 99, "reject"))
    return Model(model.encoding, model.rule, model.classes, profile=profile)


# For each kind of value: a model, the values, and its answers to them. A missing value follows, and gets no class.
KINDS = {
    "numbers": (signer(False), [10, -5, 1], ["high", "low", "low"]),
    "whole levels": (namer((-5, 10)), [10, -5, 1], ["10", "-5", "unseen"]),
    "whole text levels": (namer(("007", "10", "3+")), [10, 7, 3], ["10", "007", "unseen"]),
    "decimal levels": (namer(("1.6", "2.0", "3")), [1.6, 2.0, 3.0, 2.5], ["1.6", "2.0", "3", "unseen"]),
    "flags": (signer(True), [True, False], ["high", "low"]),
    "yes and no": (namer(("No", "Yes")), [True, False], ["Yes", "No"]),
    "t and f": (namer(("f", "t")), [True, False], ["t", "f"]),
    "text": (namer(("F", "M", "NA")), ["M", "NA", "0", "m"], ["M", "NA", "unseen", "unseen"]),
}
DTYPES = {
    int: ["Int8", "float32", "Float64", "int64[pyarrow]", "category", "object", pl.Int16, pl.Decimal(9, 2)],
    float: ["float32", "float64", "Float32", "double[pyarrow]", "category", pl.Float32, pl.Decimal(9, 2)],
    bool: ["boolean", "object", "float64", "Int8", "category", "bool[pyarrow]", pl.Boolean],
    str: ["object", "string", "category", "string[pyarrow]", pl.String, pl.Categorical],
}
SQL_TYPES = {
    int: ["SMALLINT", "BIGINT", "DECIMAL(9,2)", "DOUBLE", "VARCHAR(9)", "CHAR(9)", "ENUM"],
    float: ["FLOAT", "DOUBLE", "DECIMAL(4,2)", "DECIMAL(30,18)", "VARCHAR(9)", "ENUM"],
    bool: ["BOOLEAN", "SMALLINT", "DOUBLE", "VARCHAR(9)", "BIT(1)"],
    str: ["VARCHAR(9)", "CHAR(9)", "ENUM"],
}
MISSING_TEXTS = ["", "?", "N/A", "null", "NaN"]
every_kind = pytest.mark.parametrize("kind", KINDS)


def frames(values):
    for dtype in DTYPES[type(values[0])]:
        if isinstance(dtype, str):
            yield pd.DataFrame({"x": pd.Series([*values, None], dtype=dtype), "id": range(len(values) + 1)})
        else:
            yield pl.DataFrame({"x": pl.Series([*values, None]).cast(dtype), "id": range(len(values) + 1)})


@every_kind
def test_data_frames(kind):
    model, values, answers = KINDS[kind]
    tables = [*frames(values), pa.table({"x": pa.array([*values, None]).dictionary_encode()})]
    tables += [{"x": [*map(str, values), missing]} for missing in MISSING_TEXTS]
    tables += [np.ma.masked_array([*values, values[0]], [False] * len(values) + [True])[:, None]]
    for table in tables:
        assert model.predict(table).tolist() == [*answers, "no class"], table


@every_kind
def test_files(kind, cli, tmp_path):
    model, values, answers = KINDS[kind]
    model.save(tmp_path / "m.json")
    tables = list(frames(values))
    for at, table in enumerate(tables):
        (table.to_parquet if isinstance(table, pd.DataFrame) else table.write_parquet)(tmp_path / f"a{at}.parquet")
    for at, table in enumerate(tables[:3]):
        table.to_csv(tmp_path / f"a{at}.csv", index=False, na_rep=MISSING_TEXTS[at])
        table.to_csv(tmp_path / f"a{at}.txt", index=False, sep=";", decimal=",")
        table.to_excel(tmp_path / f"a{at}.xlsx", index=False)
    for path in tmp_path.glob("a*"):
        assert cli("predict", "m.json", path).out.split() == ["prediction", *answers, '""'], path.name


@pytest.mark.parametrize("kind", [kind for kind in KINDS if KINDS[kind][0].encoding.columns[0].is_text])
def test_text_in_onnx(kind):
    model, values, answers = KINDS[kind]
    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString())
    words = np.array([*map(str, values), *MISSING_TEXTS], dtype=object)[:, None]
    assert session.run(["label"], {"x": words})[0].tolist() == answers + ["no class"] * len(MISSING_TEXTS)


def sql_type(engine, kind, values):
    """The type as the engine spells it, or None if it has none such."""
    if kind == "ENUM":
        return f"ENUM({', '.join(map(repr, dict.fromkeys(values)))})" if engine.name in ("mysql", "duckdb") else None
    if kind == "BIT(1)" and engine.name != "mysql":
        return None
    return {"DOUBLE": "FLOAT8", "FLOAT": "REAL"}.get(kind, kind) if engine.name == "postgres" else kind


@on()
@every_kind
def test_column_types(kind, engine):
    model, values, answers = KINDS[kind]
    columns = {}
    for name in SQL_TYPES[type(values[0])]:
        if "CHAR" in name or name == "ENUM":  # two spellings of one ENUM value would differ only in case
            cells = [str(value).replace("m", "n") for value in values] + ["?", "N/A", ""][: 2 + (name != "ENUM")]
        else:
            cells = [value + 0 if name != "BOOLEAN" else value for value in values]
        if spelt := sql_type(engine, name, cells):
            columns[spelt] = cells + [None] * (len(values) + 4 - len(cells))
    names = ", ".join(f"c{at} {spelt}" for at, spelt in enumerate(columns))
    engine.fill(f"id INTEGER, {names}", [(at, *row) for at, row in enumerate(zip(*columns.values(), strict=True))])
    expected = [*answers, None, None, None, None]
    expression = to_sql(model, engine.name, expression=True)
    for at, spelt in enumerate(columns):
        view = f"{engine.table}_{at}"
        engine.run(f"CREATE VIEW {view} AS SELECT id, c{at} AS x FROM {engine.table}")
        for query in (to_sql(model, engine.name, table=view, keep=["id"]), f"SELECT id, {expression} FROM {view}"):
            assert [answer for _, answer in sorted(engine.run(query))] == expected, spelt
        if engine.name != "spark":
            assert_exact_on_table(model, on=engine.name, url=engine.url or engine.file, table=view)


@on("mysql", "mariadb")
def test_a_view_made_under_another_collation(engine):
    engine.fill("x INTEGER, truth VARCHAR(9) COLLATE utf8mb4_spanish_ci", [(5, "high"), (0, "high")])
    view = to_sql(signer(False), "mysql", table=engine.table, view=f"{engine.table}_v")
    engine.run("SET NAMES utf8mb4 COLLATE utf8mb4_unicode_ci", view)
    for test in ("prediction = 'high'", "prediction = truth"):
        query = f"SELECT x FROM {engine.table}_v WHERE {test}"
        assert engine.run("SET NAMES utf8mb4 COLLATE utf8mb4_general_ci", query) == [(5,)]


def test_every_route_trains_the_same_model(cli, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "size": rng.integers(40, size=90) / 4,
            "litres": rng.choice([1.6, 2.0, 3.0], 90),
            "paid": rng.random(90) < 0.5,
            "plan": rng.choice(["a", "b"], 90),
        }
    )
    y = ((table["litres"] == 2) ^ (table["size"] > 9)).map({True: "yes", False: "no"})
    table = table.astype({"plan": object}).mask(rng.random(table.shape) < 0.05)
    table.assign(y=y).to_csv(tmp_path / "a.csv", index=False, na_rep="?")
    table.assign(y=y).to_csv(tmp_path / "a.txt", index=False, sep=";", decimal=",")
    table.assign(y=y).to_excel(tmp_path / "a.xlsx", index=False)
    table.assign(y=y).astype({"litres": "float32"}).to_parquet(tmp_path / "a.parquet")
    models = []
    for path in list(tmp_path.glob("a.*")):
        cli("fit", path, "--label", "y", "--categorical", "litres", "--method", "pairwise", "-C", 1, "-o", "m.json")
        models.append(load(tmp_path / "m.json"))
    others = [read(tmp_path / "a.csv")[list(table)] for read in (pd.read_csv, pl.read_csv)]
    models += [PairwiseClassifier(C=1, categorical=["litres"]).fit(X, y).model_ for X in (table, *others)]
    for model in models:
        assert model.rule.planes.weights.tolist() == models[0].rule.planes.weights.tolist()
        for X in (table, *others):
            assert (model.predict(X) == models[0].predict(table)).all()
    assert (models[0].predict(table) == y).mean() > 0.85


def test_numbers_held_as_text_are_numbers_unless_they_look_like_codes():
    X = pd.DataFrame({"a": ["?", *map(str, np.arange(39) / 2)], "zone": list("1234") * 10, "n": range(40)})
    with pytest.warns(Notice, match="'a' is held as text, and was read as numbers"):
        model = PairwiseClassifier(C=1).fit(X, X["n"] > 20).model_
    assert [column.levels for column in model.encoding.columns] == [(), tuple("1234"), ()]
    for column, cause in (
        (["5%", "7%", "8%", "9%"] * 10, "written with '%'"),
        (["oops", *X["a"][1:]], "'oops' where a number"),
    ):
        with pytest.raises(InputError, match=f"{cause}.*`categorical`"):
            PairwiseClassifier(C=1).fit(X.assign(a=column), X["n"] > 20)


def test_a_frame_with_integer_and_text_names_is_matched_by_name():
    X = pd.DataFrame({0: np.arange(20.0), "b": np.arange(20.0) % 3})
    estimator = PairwiseClassifier(C=1).fit(X, X[0] > 9)
    assert estimator.model_.features == ["0", "b"]
    assert estimator.predict(X[["b", 0]]).tolist() == (X[0] > 9).tolist()


def test_a_mask_is_a_missing_value_in_training():
    X = np.ma.masked_equal([[-999], [1], [2], [8], [9]], -999)
    assert PairwiseClassifier(C=1).fit(X, [0, 0, 0, 1, 1]).model_.profile.low.tolist() == [1]


AGES = pd.Series(np.arange(60) % 30)
PANDAS_COLUMNS = {
    "cut": pd.cut(AGES, [-1, 9, 19, 29]),
    "qcut with a missing value": pd.qcut(AGES, [0, 1 / 3, 1]).mask(AGES == 25),
    "interval": pd.cut(AGES, [-1, 9, 19, 29]).astype("interval"),
    "float categories": (AGES // 10 / 2).astype("category"),
    "boolean categories": (AGES < 10).astype("category"),
    "long integer categories": (AGES // 10 + 20240101).astype("category"),
    "period categories": pd.Series(pd.period_range("2024-01", periods=3, freq="M")[AGES // 10]).astype("category"),
    "string": (AGES // 10).map("abc".__getitem__).astype("string"),
    "Int64": AGES.astype("Int64"),
    "boolean": (AGES < 10).astype("boolean"),
    "Arrow": AGES.astype("double[pyarrow]"),
    "Decimal": AGES.map(Decimal),
    "float16": AGES.astype("float16"),
}


@pytest.mark.parametrize("name", PANDAS_COLUMNS)
def test_the_usual_dtypes_of_pandas(name, cli, tmp_path):
    X, y = pd.DataFrame({"x": PANDAS_COLUMNS[name], "n": np.arange(60) % 7}), AGES < 10
    is_number = name in ("Int64", "boolean", "Arrow", "Decimal", "float16")
    step = StandardScaler() if is_number else OneHotEncoder(handle_unknown="ignore")
    source = make_pipeline(make_column_transformer((step, ["x"]), remainder="passthrough"), LogisticRegression(C=99))
    X.to_csv(tmp_path / "a.csv", index=False)
    for model in (PairwiseClassifier(C=99).fit(X, y).model_, from_sklearn(source.fit(X, y), X)):
        assert model.predict(X).tolist() == y.tolist()
        model.save(tmp_path / "m.json")
        assert cli("predict", "m.json", "a.csv").out.split()[1:] == list(map(str, y))


@pytest.mark.parametrize("column", [pd.to_timedelta(AGES), AGES.map(range)])
def test_other_dtypes_are_named(column):
    with pytest.raises(InputError, match="column 'x' holds"):
        PairwiseClassifier().fit(pd.DataFrame({"x": column}), AGES < 10)


def test_levels_that_start_with_a_space(cli, tmp_path):
    X, y = pd.DataFrame({"work": [" Private", " State", " ?"] * 5}), list("abc") * 5
    from_sklearn(make_pipeline(OneHotEncoder(), LogisticRegression()).fit(X, y), X).save(tmp_path / "m.json")
    X.to_csv(tmp_path / "a.csv", index=False)
    X.to_parquet(tmp_path / "a.parquet")
    for name in ("a.csv", "a.parquet"):
        assert cli("predict", "m.json", name).out.split()[1:] == y


@pytest.mark.parametrize("word", ["Café.", "café", "Ca fé"])
def test_one_near_miss_of_a_level_is_pointed_out(word):
    with pytest.warns(Notice, match="in 1 of the rows, 'x' differs from a category only in"):
        assert namer(("Café", "Tea")).predict({"x": ["Tea"] * 50 + [word]})[-1] == "unseen"


@pytest.mark.parametrize("level", ["Café", "Cafe\u0301"])
def test_an_accent_matches_in_either_of_its_forms(level):
    model, rows = namer((level, "Tea")), {"x": ["Café", "Cafe\u0301", "Tea"]}
    assert model.predict(rows).tolist() == [level, level, "Tea"]
    assert_exact(model, rows)
