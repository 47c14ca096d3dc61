"""From a notebook's pipeline to a query that DuckDB runs on the raw table. It needs pandas."""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import pwl_export

here = Path(__file__).parent
loans = pd.read_csv(here / "loans.csv")
columns = ["amount", "income", "credit_used", "late_payments", "purpose"]


def add_features(table):
    return table.assign(burden=table["amount"] / table["income"], income=np.log1p(table["income"]))


numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["purpose"]), remainder=numbers)
pipeline = make_pipeline(FunctionTransformer(add_features), encode, LogisticRegression(class_weight="balanced"))
pipeline.fit(loans[columns], loans["outcome"])

# The ratio becomes a derived column, and the logarithm a curve.
model = pwl_export.import_model(pipeline, loans[columns])
report = pwl_export.verify_exports(model, loans)
print(report)
assert report.passed

new_loans = pd.read_csv(here / "loans-next-month.csv")
query = pwl_export.to_sql(model, "duckdb", table="new_loans", keep=["loan_id"], proba=True)
Path("pipeline.sql").write_text(query, encoding="utf-8")
scored = duckdb.sql(query).df()
print(scored.head())
same = scored["prediction"] == pipeline.predict(new_loans[columns])
print(f"The query gives the pipeline's class to {same.sum()} of {len(same)} new loans.")
