"""Free text, as one variable."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import log_loss, roc_auc_score

from strongvar import InputError, Scorecard, StrategyEncoder, StrongClassifier, StrongFeatures, fit_job, make_report
from strongvar.datasets.streaming import ParquetDataset
from strongvar.formula import Contains, Source, Words
from strongvar.model import dumps, loads
from strongvar.table import Categories
from strongvar.table.prose import SEPARATORS, vocabulary
from tests.policies import FILLERS, WEIGHTS, purposes

(X, y, _), (X_NEW, y_new, truth) = purposes(), purposes(seed=1)
BEST = roc_auc_score(y_new, truth)


@pytest.fixture(scope="module")
def fitted():
    return StrongClassifier().fit(X, y)


def test_text_is_recognised_and_its_words_are_weighed(fitted):
    assert [variable.formula for variable in fitted.variables_] == ["words(purpose)", "income"]
    assert roc_auc_score(y_new, loads(dumps(fitted.model_)).margin(X_NEW)) > BEST - 0.02
    words = fitted.variables_[0].cells.args[0]
    assert all(words.values[words.terms.index(term)] * weight > 0 for term, weight in WEIGHTS.items())
    assert '"gambling"' in fitted.variables_[0].sentence and "purpose" in set(fitted.reasons(X_NEW).reason_1)
    assert X.purpose[0] not in dumps(fitted.model_)


@given(st.lists(st.text(st.sampled_from("ab AÉé_,.\n赌博装İß7😀"), max_size=12), min_size=1, max_size=20))
def test_terms_are_found_as_a_plain_search_finds_them(texts):
    terms, source = ("a", "é", "a b", "ab é", "赌", "赌博", "a7", "ß", "😀"), Source((), "text")
    x, weights = Categories(np.arange(len(texts), dtype=np.int32), texts), 2.0 ** np.arange(len(terms))

    def has(text, term):
        plain = re.sub(f"[{re.escape(SEPARATORS)}_]", " ", text.replace("A", "a").replace("É", "é"))
        return term in plain if term[0] == "赌" else f" {term} " in f" {plain} "

    expected = np.array([[has(text, term) for term in terms] for text in texts])
    np.testing.assert_array_equal(Words((source,), terms, weights).compute(x), expected @ weights)
    np.testing.assert_array_equal(np.array([Contains((source,), term).compute(x) for term in terms]).T, expected)


def test_a_term_needs_ten_rows_and_is_no_identifier():
    texts = ["ask zoe.quill@example.com or 555 0199 on card 4111", "rare word", "Two  bed, 2 bath"]
    found = set(vocabulary(texts, np.array([50, 9, 10]), 100))
    assert found == {"ask", "or", "on", "card", "on card", "two", "bed", "bath", "2 bath"}


def terms_of(notes, others, times=25):
    """Each note is in so many texts, all different, among 2,400 of the others."""
    texts = [text.format(word) for text in notes for word in FILLERS[:times]]
    texts += [text.format(word) for text in others for word in FILLERS * (20 // len(others))]
    return set(vocabulary(texts, np.ones(len(texts)), 10_000))


@pytest.mark.parametrize(
    ("note", "private"),
    [
        ("{} paid by Zebulon Quill today", "zebulon quill"),
        ("Zebulon Quill paid {}", "zebulon quill"),
        ("{} for ZEBULON QUILL", "zebulon quill"),
        ("{} from Mr. O'Quill-Jones", "quill jones"),
        ("{} to Émile van Ørsted", "émile ørsted"),
        ("{} account GB29 NWBK 6016", "gb29 nwbk"),
        ("{} account de89 3704", "de89"),
        ("{} account 12-34-56", "12 34 56"),
        ("{} account ZQ-47X", "zq 47x"),
        ("{} see www.zebulon.example/quill", "zebulon quill"),
        ("{} 张伟先生", "张 伟 张伟"),
    ],
)
def test_no_term_comes_from_a_name_or_an_account(note, private):
    found = terms_of([note], ["Gambling debts of {}", "works as a Senior Nurse at the ATM {}"])
    assert {word for term in found for word in term.split()}.isdisjoint(private.split())
    assert {"gambling", "gambling debts", "nurse", "senior nurse", "atm"} <= found


def test_a_name_of_ordinary_words_is_no_term_but_its_words_are():
    found = terms_of(["{} paid by Mark Brown"], ["a brown {} with a mark"])
    assert {"mark", "brown"} <= found and "mark brown" not in found


def test_capitals_of_titles_and_german_nouns_are_no_names():
    found = terms_of(["Transfer Zebulon Quill X{}"], ["Transfer Crossing Guard X{}", "Deputy Sheriff X{}"])
    assert {"crossing guard", "sheriff", "transfer"} <= found and found.isdisjoint({"zebulon", "zebulon quill"})
    found = terms_of(["{} für Zebulon Quill"], ["Kredit für das Auto und {}"])
    assert "auto" in found and "quill" not in found


def test_one_telling_word_is_a_variable_of_its_own_and_fits_a_card():
    rows, target, _ = purposes(weights={"gambling": 2.0})
    for estimator in (StrongClassifier(), Scorecard()):
        assert {v.formula for v in estimator.fit(rows, target).variables_} == {
            'contains(purpose, "gambling")',
            "income",
        }


@pytest.mark.parametrize("seed", range(3))
def test_a_text_of_noise_is_not_used_however_many_words_it_has(seed):
    rng = np.random.default_rng(seed)
    many = [first + second for first in FILLERS[:15] for second in FILLERS]
    noise = X.assign(purpose=[" ".join(rng.choice(many, 12)) for _ in range(len(X))])
    assert [variable.formula for variable in StrongClassifier().fit(noise, y).variables_] == ["income"]


def test_training_rows_get_weights_that_did_not_see_them():
    features = StrongFeatures(output="value", force=["purpose"])
    shuffled = np.random.default_rng(0).permutation(y)
    assert roc_auc_score(shuffled, features.fit_transform(X, shuffled)["words(purpose)"]) < 0.53
    assert roc_auc_score(shuffled, features.transform(X)["words(purpose)"]) > 0.58


def test_the_job_a_refit_and_a_stream_learn_the_weights_from_all_rows_and_stay_calibrated(fitted, tmp_path):
    X.assign(bad=y).to_parquet(tmp_path / "loans.parquet")
    streamed = StrongClassifier(search_rows=2500).fit(ParquetDataset(tmp_path / "loans.parquet"), "bad")
    again = StrongClassifier().refit(X, y, model=loads(dumps(fitted.model_)))
    usual = log_loss(y_new, fitted.predict_proba(X_NEW))
    for model in (fit_job(StrongClassifier(), X, y, tmp_path).model, streamed, again):
        assert log_loss(y_new, model.predict_proba(X_NEW)) < usual + 0.012


def test_the_report_shows_the_words_that_push_each_way(fitted):
    report = make_report(fitted, X, y, X_NEW, y_new)
    raising, lowering = (
        [term["term"] for term in side] for side in report.summary["variables"][0]["words"][0].values()
    )
    assert {"gambling", "赌博"} < {*raising} and "wedding" in lowering and "Words that lower it" in report.html


def test_settings_decide_what_is_text():
    jobs = pd.DataFrame({"job": np.where(y, "Night Watch", "Day Nurse"), "full_name": X.purpose, "x": X.income})
    jobs.loc[::3, "job"] = "Day Watch"
    model = StrongClassifier(text=["job"], max_rounds=1).fit(jobs, y)
    assert model.variables_[0].formula.startswith(("words(job", "contains(job")) and "full_name" in model.left_out_
    assert "purpose" in StrategyEncoder().fit(X, y).left_out_
    own = StrongClassifier(formulas=['contains(purpose, "School Fees")'], max_variables=1).fit(X, y)
    assert own.variables_[0].sentence == 'The chance of the event is lower where purpose has "school fees".'
    with pytest.raises(InputError, match="declared as text"):
        StrongClassifier(text=["purpose"], categorical=["purpose"]).fit(X, y)


def test_missing_texts_and_several_classes():
    rows = X.assign(purpose=X.purpose.where(X.index % 7 > 0))
    target = np.where(X.purpose.str.lower().str.contains("wedding|装修"), "home", np.where(y, "bad", "good"))
    model = StrongClassifier().fit(rows, target)
    assert model.score(rows, target) > 0.65 and np.isfinite(model.refit(rows, target).margin(rows)).all()
