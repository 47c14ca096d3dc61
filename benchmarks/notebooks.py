"""Pipelines as people write them in notebooks, for the business tables. `pipelines.py` imports each."""

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from category_encoders import TargetEncoder, WOEEncoder
from lightgbm import LGBMClassifier
from optbinning import BinningProcess, Scorecard
from sklearn import ensemble, preprocessing
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

BILLS = [f"BILL_AMT{month}" for month in range(1, 7)]


def encoded(*numeric):
    """One-hot text beside numbers, which go through these steps."""
    one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    numbers = make_pipeline(*numeric) if numeric else "passthrough"
    return make_column_transformer(
        (one_hot, make_column_selector(dtype_exclude="number")), (numbers, make_column_selector(dtype_include="number"))
    )


def logistic():
    return LogisticRegression(max_iter=1_000)


def booster():
    return LGBMClassifier(n_estimators=40, n_jobs=1, verbose=-1)


def forest():
    return ensemble.RandomForestClassifier(15, max_depth=7, random_state=0)


def own(function, *rest):
    return make_pipeline(FunctionTransformer(function), *rest)


class CreditFeatures(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        X = X.copy()
        X["used"] = X["BILL_AMT1"] / X["LIMIT_BAL"]
        X["mean_bill"] = X[BILLS].mean(axis=1)
        X["repaid"] = (X["PAY_AMT1"] / X["BILL_AMT2"]).replace([np.inf, -np.inf], np.nan).fillna(1)
        return X


class Winsoriser(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.low_, self.high_ = X.quantile(0.01), X.quantile(0.99)
        return self

    def transform(self, X):
        return X.clip(self.low_, self.high_, axis=1)


def loan_ratios(d):
    return d.assign(burden=d.funded_amnt / d.annual_inc, interest=d.funded_amnt * d.int_rate / 100)


def guarded_ratio(d):
    return d.assign(monthly=np.where(d.tenure > 0, d.total_charges / d.tenure, 0))


def age_bands(d):
    return d.assign(age=pd.cut(d.age, [0, 25, 40, 60, 200], labels=["young", "adult", "middle", "old"]).astype(str))


def pipelines(X):
    """For each table, its pipelines by their names. `X` has each table's training rows."""
    text = {name: list(rows.select_dtypes(exclude="number")) for name, rows in X.items()}
    process = BinningProcess(list(X["bank"]), categorical_variables=text["bank"])
    network = MLPClassifier((16,), max_iter=30, random_state=0)
    voters = [("trees", forest()), ("linear", logistic())]
    hist = ensemble.HistGradientBoostingClassifier(max_iter=40, random_state=0)
    cat = CatBoostClassifier(40, cat_features=text["telco"], one_hot_max_size=10, verbose=0, allow_writing_files=False)
    normal = preprocessing.QuantileTransformer(output_distribution="normal", random_state=0)
    return {
        "adult": {
            "scaled, logistic": make_pipeline(encoded(StandardScaler()), logistic()),
            "a logarithm, LightGBM": own(
                lambda d: d.assign(capital_gain=np.log1p(d.capital_gain)), encoded(), booster()
            ),
            "logarithms, logistic": make_pipeline(encoded(FunctionTransformer(np.log1p), StandardScaler()), logistic()),
            "a difference, forest": own(lambda d: d.assign(net=d.capital_gain - d.capital_loss), encoded(), forest()),
            "splines, logistic": make_pipeline(encoded(preprocessing.SplineTransformer()), logistic()),
            "pandas.cut, logistic": own(age_bands, encoded(StandardScaler()), logistic()),
            "bagged trees": make_pipeline(
                encoded(), ensemble.BaggingClassifier(DecisionTreeClassifier(max_depth=6), random_state=0)
            ),
        },
        "bank": {
            "powers, logistic": make_pipeline(encoded(preprocessing.PowerTransformer()), logistic()),
            "quantiles, network": make_pipeline(encoded(preprocessing.QuantileTransformer(random_state=0)), network),
            "weight of evidence, logistic": make_pipeline(WOEEncoder(), StandardScaler(), logistic()),
            "optbinning's bins, logistic": make_pipeline(process, logistic()),
            "optbinning's scorecard": Scorecard(process, logistic()),
            "a ratio, XGBoost": own(
                lambda d: d.assign(each=d.duration / (d.campaign + 1)), encoded(), XGBClassifier(n_estimators=30)
            ),
            "AdaBoost": make_pipeline(encoded(), ensemble.AdaBoostClassifier(random_state=0)),
        },
        "taiwan": {
            "a class of ratios, booster": make_pipeline(CreditFeatures(), hist),
            "winsorised, logistic": make_pipeline(Winsoriser(), StandardScaler(), logistic()),
            "normal quantiles, logistic": make_pipeline(normal, logistic()),
            "a comparison, forest": own(lambda d: d.assign(over=(d.BILL_AMT1 > d.LIMIT_BAL).astype(int)), forest()),
            "calibrated on five folds": CalibratedClassifierCV(forest()),
            "soft voting": make_pipeline(StandardScaler(), ensemble.VotingClassifier(voters, voting="soft")),
        },
        "telco": {
            "CatBoost, one-hot": cat,
            "a guarded ratio, LightGBM": own(guarded_ratio, encoded(), booster()),
            "nearest neighbours imputed": make_pipeline(encoded(KNNImputer(), StandardScaler()), logistic()),
            "imputed, bins, logistic": make_pipeline(
                encoded(SimpleImputer(), StandardScaler(), preprocessing.KBinsDiscretizer(encode="onehot-dense")),
                logistic(),
            ),
        },
        "lending": {
            "ratios, LightGBM": own(loan_ratios, encoded(), booster()),
            "logarithm of a ratio, logistic": own(
                lambda d: d.assign(burden=np.log(d.funded_amnt / (d.annual_inc + 1))),
                encoded(StandardScaler()),
                logistic(),
            ),
            "target encoder, forest": make_pipeline(TargetEncoder(), forest()),
        },
        "hpc": {
            "products, logistic": make_pipeline(
                encoded(StandardScaler(), preprocessing.PolynomialFeatures()), logistic()
            ),
            "a product, forest": own(lambda d: d.assign(size=d.compounds * d.input_fields), encoded(), forest()),
            "sum of logarithms, LightGBM": own(
                lambda d: d.assign(size=np.log(d.compounds) + np.log(d.input_fields)), encoded(), booster()
            ),
        },
    }
