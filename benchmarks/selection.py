"""The two selectors: true blankets, the worth of their columns, agreement with lofo-importance, memory and time.

Usage: python benchmarks/selection.py DATA [PART ...]      (needs the `benchmark` extra)

DATA holds tables.json, the Parquet tables and networks/. The parts `networks`, `tables` and `agreement` measure
accuracy, and run by default. `timed_lofo` and `timed_blanket` take times and peak memory: use a quiet machine.
"""

import argparse
import json
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from real_tables import about, categories, lightgbm_probabilities, peak_gigabytes, splits
from sklearn.feature_selection import mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier

from strongvar import LofoSelector, MarkovBlanketSelector, StrongvarWarning

NETWORKS = ("alarm", "insurance", "hailfinder")
WIDE_TABLES = ("madelon", "polish_bankruptcy_5year", "home_credit_5k")
FOLDS = KFold(4, shuffle=True, random_state=0)


def show(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    show(*cells)
    show(*["---"] * len(cells))


def networks(folder: Path) -> None:
    heading("Network", "Mean F1 of the strong set")
    means = []
    for name in NETWORKS:
        table, scores = pd.read_parquet(folder / "networks" / f"{name}.parquet"), []
        for target, truth in json.loads((folder / "networks" / f"{name}.json").read_text()).items():
            strong = MarkovBlanketSelector(form="quick").fit(table.drop(columns=target), table[target]).strong_
            scores.append(2 * len(set(strong) & set(truth)) / (len(strong) + len(truth)))
        means.append(np.mean(scores))
        show(name, f"{means[-1]:.3f}")
    show("mean", f"{np.mean(means):.3f}")


def boosted_auc(X: pd.DataFrame, X_test: pd.DataFrame, y: pd.Series, y_test: pd.Series, columns: list[str]) -> float:
    columns = [name for name in X if name in columns]
    return roc_auc_score(y_test, lightgbm_probabilities(X[columns], y, X_test[columns]))


def by_mutual_information(X: pd.DataFrame, y: pd.Series) -> list[str]:
    discrete = np.array([X[name].dtype == "category" for name in X])
    numbers = X.apply(lambda x: x.cat.codes if x.dtype == "category" else x.fillna(x.median()))
    information = mutual_info_classif(numbers, y, discrete_features=discrete, random_state=0)
    return list(X.columns[np.argsort(-information, kind="stable")])


def tables(folder: Path, count: int = 3) -> None:
    """Means over several splits. Selectors see the training rows only."""
    heading("Table", "All columns", "Selector", "Columns", "AUC", "As many by mutual information")
    for name in WIDE_TABLES:
        special, whole = about(folder, name).get("special_codes", ()), []
        selectors = {
            "blanket": MarkovBlanketSelector(special=special),
            "leave-one-out": LofoSelector(special=special),
        }
        found: dict[str, list] = {label: [] for label in selectors}
        for X, X_test, y, y_test in splits(folder, name, count):
            kinds = {
                column: pd.CategoricalDtype(sorted(pd.concat([X, X_test])[column].dropna().unique()))
                for column in categories(X)
            }
            parts = [X.astype(kinds), X_test.astype(kinds), y, y_test]
            ranked = by_mutual_information(parts[0], parts[2])
            whole.append(boosted_auc(*parts, list(X)))
            for label, selector in selectors.items():
                kept = selector.fit(parts[0], parts[2]).selected_
                found[label].append((len(kept), boosted_auc(*parts, kept), boosted_auc(*parts, ranked[: len(kept)])))
        for label, runs in found.items():
            size, ours, peer = np.mean(runs, axis=0)
            show(name, f"{np.mean(whole):.3f} ({X.shape[1]})", label, f"{size:.0f}", f"{ours:.3f}", f"{peer:.3f}")


def logistic_table(rows: int, columns: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Correlated columns, whose effects range from one dominant to half with none."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 5)) @ random.normal(size=(5, columns))
    effects = np.where(
        np.arange(columns) < columns // 2, 1.5 * (-1) ** np.arange(columns) / np.arange(1, columns + 1), 0
    )
    return pd.DataFrame(X).add_prefix("c"), (X @ effects + random.logistic(size=rows) > 0).astype(int)


def beside_peer(estimator: object, rows: int, columns: int) -> tuple[float, float, float]:
    """The largest gap between the importances, then our seconds and the peer's. Both run one fit at a time."""
    from lofo import Dataset, LOFOImportance

    X, y = logistic_table(rows, columns)
    selector = LofoSelector(estimator, FOLDS, column_groups=None, n_jobs=1)
    selector.fit(X.iloc[:20_000, :2], y[:20_000])  # Loads the compiled kernels.
    start = time.perf_counter()
    ours = pd.Series(selector.fit(X, y).importances_)
    middle = time.perf_counter()
    peer = LOFOImportance(Dataset(X.assign(y=y), "y", list(X)), "roc_auc", estimator, cv=FOLDS).get_importance()
    gap = (ours - peer.set_index("feature")["importance_mean"]).abs().max()
    return gap, middle - start, time.perf_counter() - middle


def agreement(folder: Path, timed: bool = False) -> None:
    heading("Estimator", "Table", "Largest gap", *["strongvar, s", "lofo-importance, s", "Ratio"] * timed)
    tree = DecisionTreeClassifier(max_depth=5, random_state=0)
    for estimator, rows, columns in ((LogisticRegression(), 50_000, 100), (tree, 10_000, 20)):
        gap, ours, peer = beside_peer(estimator, rows, columns)
        times = [f"{ours:.2f}", f"{peer:.2f}", f"{peer / ours:.1f}"] * timed
        show(type(estimator).__name__, f"{rows:,} × {columns}", f"{gap:.0e}", *times)


def wide_fit(rows: int) -> tuple[float, float, int, int]:
    """Seconds, the process's peak gigabytes, and how many of 10 causes and of 990 other columns are strong.

    Each cause has 5 noisy copies, and 300 of the other columns are correlated in pairs.
    """
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, rows))
    for column in range(10, 60):
        X[column] += X[column % 10]
    X[100:250] += X[250:400]
    y = 0.6 * X[:10].sum(axis=0) + random.logistic(size=rows) > 0
    MarkovBlanketSelector(form="quick").fit(X[:3, :500].T, y[:500])  # Loads the compiled kernels.
    start = time.perf_counter()
    strong = MarkovBlanketSelector().fit(X.T, y).strong_
    causes = sum(int(name[1:]) < 10 for name in strong)
    return time.perf_counter() - start, peak_gigabytes(), causes, len(strong) - causes


def timed_lofo(folder: Path) -> None:
    agreement(folder, timed=True)


def timed_blanket(folder: Path) -> None:
    heading("Rows × 1,000 columns", "Seconds", "Peak GB, with the table", "Causes found, of 10", "Others called strong")
    for rows in (25_000, 50_000, 100_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, peak, causes, others = process.submit(wide_fit, rows).result()
        show(f"{rows:,}", f"{seconds:.1f}", f"{peak:.2f}", causes, others)


def main() -> None:
    parts = {part.__name__: part for part in (networks, tables, agreement, timed_lofo, timed_blanket)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", StrongvarWarning)  # Some nodes of the networks are functions of others.
    for name in arguments.parts or ("networks", "tables", "agreement"):
        parts[name](arguments.data)


if __name__ == "__main__":
    main()
