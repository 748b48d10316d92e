"""Tables with text, places or a loss of their own, beside LightGBM and a GLM; and the memory of a million texts.

    python benchmarks/texts_and_losses.py accuracy FOLDER [--splits 3]
    python benchmarks/texts_and_losses.py memory

In FOLDER's tables.json a table may have `text_columns`, or a `loss` and an `exposure`. LightGBM gets each text as one
out-of-fold ridge score on TF-IDF. The GLM has standardised numbers and one-hot categories. Fractions have no GLM here.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from real_tables import categories, peak_gigabytes, print_table, splits
from scipy.special import xlogy
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge, TweedieRegressor
from sklearn.metrics import d2_tweedie_score, roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from strongvar import StrongClassifier, StrongRegressor

POWERS = {"squared": 0, "poisson": 1, "tweedie": 1.5, "gamma": 2}
OBJECTIVES = {"squared": "regression", "fraction": "cross_entropy"}


def score(about: dict, rates: pd.Series, predicted: np.ndarray, exposure: np.ndarray) -> float:
    """AUC, or the deviance explained, which under squared error is R²."""
    if about["task"] == "binary":
        return roc_auc_score(rates, predicted)
    if about.get("loss") == "fraction":
        deviances = [
            (xlogy(rates, rates / p) + xlogy(1 - rates, (1 - rates) / (1 - p))).sum() for p in (predicted, rates.mean())
        ]
        return 1 - deviances[0] / deviances[1]
    return d2_tweedie_score(rates, predicted, sample_weight=exposure, power=POWERS[about.get("loss", "squared")])


def trees(about: dict, X: pd.DataFrame, X_test: pd.DataFrame, rates: pd.Series, exposure: np.ndarray) -> np.ndarray:
    both = pd.concat([X, X_test])
    for name in about.get("text_columns", ()):
        texts = both[name].astype(object).fillna("")
        unit = "word" if texts.str.contains(" ").mean() > 0.5 else "char"
        matrix = TfidfVectorizer(analyzer=unit, ngram_range=(1, 2), min_df=2).fit(texts[: len(X)]).transform(texts)
        known = cross_val_predict(Ridge(), matrix[: len(X)], rates, cv=KFold(5, shuffle=True, random_state=0))
        both[name] = np.append(known, Ridge().fit(matrix[: len(X)], rates).predict(matrix[len(X) :]))
    both = both.assign(**{name: both[name].astype("int64") for name in both.select_dtypes("datetime")})
    both = both.astype(dict.fromkeys(categories(both), "category"))
    loss = "binary" if about["task"] == "binary" else about.get("loss", "squared")
    settings = {
        "objective": OBJECTIVES.get(loss, loss),
        "learning_rate": 0.03,
        "feature_fraction": 0.8,
        "verbosity": -1,
    }
    fitting, stopping = (
        lightgbm.Dataset(both.iloc[rows], rates.iloc[rows], weight=exposure[rows])
        for rows in train_test_split(np.arange(len(X)), test_size=0.15, random_state=0)
    )
    model = lightgbm.train(settings, fitting, 2000, [stopping], callbacks=[lightgbm.early_stopping(50, verbose=False)])
    return model.predict(both[len(X) :])


def glm(about: dict, X: pd.DataFrame, X_test: pd.DataFrame, rates: pd.Series, exposure: np.ndarray) -> np.ndarray:
    X, X_test = (
        rows.astype(dict.fromkeys(categories(X), "string")).fillna(dict.fromkeys(categories(X), ""))
        for rows in (X, X_test)
    )
    design = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), categories(X)),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    model = TweedieRegressor(power=POWERS[about["loss"]], alpha=1e-4, solver="newton-cholesky")
    return model.fit(design.fit_transform(X), rates, exposure).predict(design.transform(X_test))


def measured(about: dict, X: pd.DataFrame, X_test: pd.DataFrame, y: pd.Series, y_test: pd.Series) -> dict[str, float]:
    column = about.get("exposure")
    if about["task"] == "binary":
        model = StrongClassifier().fit(X, y)
        ours = model.predict_proba(X_test)[:, 1]
    else:
        model = StrongRegressor(loss=about.get("loss", "squared"), exposure_column=column).fit(X, y)
        ours = model.predict(X_test)
    exposure, later = (rows.pop(column).to_numpy() if column else np.ones(len(rows)) for rows in (X, X_test))
    peers = {"LightGBM": trees} | ({"GLM": glm} if about.get("loss") in POWERS else {})
    predicted = {"strongvar": ours / later} | {
        name: peer(about, X, X_test, y / exposure, exposure) for name, peer in peers.items()
    }
    return {name: score(about, y_test / later, p, later) for name, p in predicted.items()} | {
        "variables": len(model.variables_)
    }


def accuracy(folder: Path, count: int) -> None:
    tables = json.loads((folder / "tables.json").read_text())
    print_table(
        {
            name: pd.DataFrame(measured(about, *parts) for parts in splits(folder, name, count)).mean()
            for name, about in tables.items()
        }
    )


def memory(rows: int) -> None:
    """Texts of eight words, out of 50,000 that follow Zipf's law. Nearly all texts differ."""
    random = np.random.default_rng(0)
    words = np.array(
        ["".join(letters) for letters in random.choice(list("abcdefghijklmnopqrstuvwxyz"), (50_000, 6))], object
    )
    drawn = (len(words) ** random.random((rows, 8))).astype(int) - 1
    effects = random.normal(size=len(words)) * (np.arange(len(words)) < 300)
    y = random.random(rows) < 1 / (1 + np.exp(-effects[drawn].sum(axis=1)))
    X = pd.DataFrame({"note": [" ".join(own) for own in words[drawn]], "age": random.integers(18, 80, rows)})
    start = time.perf_counter()
    model = StrongClassifier().fit(X, y)
    print(f"{rows:,} texts: {time.perf_counter() - start:.1f} s, {peak_gigabytes():.2f} GB", model.variables_)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["accuracy", "memory"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--rows", type=int, default=1_000_000)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    accuracy(args.folder, args.splits) if args.what == "accuracy" else memory(args.rows)


if __name__ == "__main__":
    main()
