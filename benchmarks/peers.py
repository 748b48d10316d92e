"""Accuracy, time and size of strongvar beside its peers, all on default settings and one thread.

    python benchmarks/peers.py DATA [--splits 5] [--peers strongvar lightgbm catboost optbinning ebm] [--out out]

Each result is added to OUT/peers.csv as it comes, and one that is there already is not measured again. The tables and
OUT/peers.png are made from that file. `ebm` needs the package interpret-core.
"""

import argparse
import json
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from real_tables import categories, fitted_lightgbm, print_table, splits
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from strongvar import StrongClassifier, StrongRegressor
from strongvar.formula import Lookup, walk

IN_TIME_ORDER = "time"
# What strongvar is told of a table's date. On a random split it is an ordinary column, as it is to the peers.
Dates = dict[str, str]


class Peer(NamedTuple):
    """`size` gives a fitted model's parts (variables, trees, columns or terms), and its cells (or leaves, or bins)."""

    fit: Callable[[pd.DataFrame, pd.Series, bool, Dates], Any]
    size: Callable[[Any], tuple[int, int]]
    prepare: Callable[[pd.DataFrame], pd.DataFrame] = lambda X: X


def fit_strongvar(X: pd.DataFrame, y: pd.Series, binary: bool, dates: Dates) -> Any:
    return (StrongClassifier if binary else StrongRegressor)(n_jobs=1, **dates).fit(X, y)


def strongvar_size(model: Any) -> tuple[int, int]:
    lookups = sum(len(node.values) for node in walk(model.model_.formulas) if isinstance(node, Lookup))
    return len(model.variables_), lookups + sum(variable.cells.size for variable in model.variables_)


def native_categories(X: pd.DataFrame) -> pd.DataFrame:
    return X.astype(dict.fromkeys(categories(X), "category")).set_axis([f"x{i}" for i in range(X.shape[1])], axis=1)


def lightgbm_size(model: Any) -> tuple[int, int]:
    trees = model.booster_.dump_model()["tree_info"]
    return len(trees), sum(tree["num_leaves"] for tree in trees)


def text_categories(X: pd.DataFrame) -> pd.DataFrame:
    return X.assign(**{name: X[name].fillna("missing").astype(object) for name in categories(X)})


def fit_catboost(X: pd.DataFrame, y: pd.Series, binary: bool, _: Dates) -> Any:
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if binary else CatBoostRegressor
    return kind(cat_features=categories(X), thread_count=1, verbose=False, allow_writing_files=False).fit(X, y)


def fit_optbinning(X: pd.DataFrame, y: pd.Series, binary: bool, _: Dates) -> Any:
    from optbinning import BinningProcess

    empirical = {name: {"metric_missing": "empirical"} for name in X}
    process = BinningProcess(list(X), categorical_variables=categories(X), binning_transform_params=empirical)
    binned = process.fit_transform(X, y if binary else y + 0.5)  # It would take whole numbers for classes.
    return make_pipeline(process, (LogisticRegression(max_iter=1000) if binary else Ridge()).fit(binned, y))


def optbinning_size(model: Any) -> tuple[int, int]:
    summary = model[0].summary()
    return len(summary), int(summary["n_bins"].sum())


def fit_ebm(X: pd.DataFrame, y: pd.Series, binary: bool, _: Dates) -> Any:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    return (ExplainableBoostingClassifier if binary else ExplainableBoostingRegressor)(n_jobs=1).fit(X, y)


PEERS = {
    "strongvar": Peer(fit_strongvar, strongvar_size),
    "lightgbm": Peer(lambda X, y, binary, _: fitted_lightgbm(X, y, binary), lightgbm_size, native_categories),
    "catboost": Peer(fit_catboost, lambda m: (m.tree_count_, int(m.get_tree_leaf_counts().sum())), text_categories),
    "optbinning": Peer(fit_optbinning, optbinning_size, text_categories),
    "ebm": Peer(fit_ebm, lambda m: (len(m.term_scores_), sum(s.size for s in m.term_scores_)), text_categories),
}


def measure(peer: Peer, parts: list[Any], binary: bool, dates: Dates) -> dict[str, float]:
    X, X_test, y, y_test = parts
    X, X_test = peer.prepare(X), peer.prepare(X_test)
    start = time.process_time()
    model = peer.fit(X, y, binary, dates)
    seconds = time.process_time() - start
    p = model.predict_proba(X_test)[:, 1] if binary else model.predict(X_test)
    score, loss = (roc_auc_score(y_test, p), log_loss(y_test, p)) if binary else (r2_score(y_test, p), np.nan)
    return dict(
        zip(("score", "log_loss", "seconds", "parts", "cells"), (score, loss, seconds, *peer.size(model)), strict=True)
    )


def cases(folder: Path, tables: dict[str, Any], count: int) -> Iterator[tuple[str, str, list[Any]]]:
    """The random splits, and for a table with a time column its last quarter as the test."""
    for name, facts in tables.items():
        if "time_column" in facts:
            X = pd.read_parquet(folder / f"{name}.parquet").sort_values(facts["time_column"], kind="stable")
            y, cut = X.pop(facts["target"]), len(X) * 3 // 4
            yield name, IN_TIME_ORDER, [X[:cut], X[cut:], y[:cut], y[cut:]]
        for seed, parts in enumerate(splits(folder, name, count)):
            yield name, str(seed), parts


def run(folder: Path, tables: dict[str, Any], peers: list[str], count: int, results: Path) -> None:
    done = (
        pd.read_csv(results, dtype={"split": str})
        if results.exists()
        else pd.DataFrame(columns=["table", "split", "peer"])
    )
    known = set(zip(done.table, done.split, done.peer, strict=True))
    for name, split, parts in cases(folder, tables, count):
        binary, time_column = tables[name]["task"] == "binary", tables[name].get("time_column")
        dates = {"time_column" if split == IN_TIME_ORDER else "numeric": time_column} if time_column else {}
        for peer in (peer for peer in peers if (name, split, peer) not in known):
            if peer == "strongvar" and split in ("0", IN_TIME_ORDER):  # Untimed, to load the kernels that it needs.
                fit_strongvar(parts[0][:2000], parts[2][:2000], binary, dates)
            found = measure(PEERS[peer], parts, binary, dates)
            row = pd.DataFrame([{"table": name, "split": split, "peer": peer, **found}])
            row.to_csv(results, mode="a", header=not results.exists(), index=False)


def report(results: pd.DataFrame, picture: Path) -> None:
    def table(rows: pd.DataFrame, measure: str) -> pd.DataFrame:
        wide = rows.pivot_table(measure, "table", "peer")
        return wide[[peer for peer in PEERS if peer in wide]]

    random, first = results[results.split != IN_TIME_ORDER], results[results.split == "0"]
    # A mean over fewer splits than the others' would not compare.
    random = random[random.groupby(["table", "peer"]).split.transform("size") == random.split.nunique()]
    binary, numeric = random[random.log_loss.notna()], random[random.log_loss.isna()]
    sections = {
        "AUC": (binary, "score"),
        "R²": (numeric, "score"),
        "AUC, first split": (first[first.log_loss.notna()], "score"),
        "R², first split": (first[first.log_loss.isna()], "score"),
        "Log loss": (binary, "log_loss"),
        "AUC or R², in time order": (results[results.split == IN_TIME_ORDER], "score"),
    }
    for title, (rows, measure) in sections.items():
        if len(rows):
            print(f"{title}\n")
            print_table(table(rows, measure).to_dict("index"))
    for title, measure, digits in (("CPU seconds", "seconds", 2), ("Parts", "parts", 0), ("Cells", "cells", 0)):
        print(f"{title}, first split\n")
        wide = table(first, measure)
        wide.loc["geometric mean"] = np.exp(np.log(wide.clip(lower=1e-9)).mean())
        print_table(wide.to_dict("index"), digits, mean=False)

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    labels = {"seconds": "CPU seconds to fit", "parts": "variables, trees or terms"}
    binary = first[first.log_loss.notna()]
    scores = table(binary, "score").dropna()
    for axes, (measure, label) in zip(figure.subplots(1, 2, sharey=True), labels.items(), strict=True):
        for peer, cost in np.exp(np.log(table(binary, measure).loc[scores.index].clip(lower=1e-9)).mean()).items():
            axes.scatter(cost, scores[peer].mean(), s=70, color="#c2410c" if peer == "strongvar" else "#475569")
            axes.annotate(peer, (cost, scores[peer].mean()), xytext=(0, 8), textcoords="offset points", ha="center")
        axes.set(xscale="log", xlabel=f"{label} (geometric mean)")
        axes.margins(0.18)
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel(f"mean AUC on {len(scores)} tables, first split")
    figure.savefig(picture, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=[peer for peer in PEERS if peer != "ebm"])
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--out", type=Path, default=Path("out"))
    arguments = parser.parse_args()
    listed = json.loads((arguments.data / "tables.json").read_text())
    tables = {name: listed[name] for name in arguments.tables or [name for name in listed if listed[name]["scored"]]}
    arguments.out.mkdir(exist_ok=True)
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        run(arguments.data, tables, arguments.peers, arguments.splits, arguments.out / "peers.csv")
    report(pd.read_csv(arguments.out / "peers.csv", dtype={"split": str}), arguments.out / "peers.png")


if __name__ == "__main__":
    main()
