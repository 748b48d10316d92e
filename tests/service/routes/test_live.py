import json
import shutil
import signal
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from strongvar import Live
from strongvar.model import loads
from tests.event_logs import DATED, RECENT, assert_same, card_log, tied_tables
from tests.service.serving import Server, as_parquet, refusal, until
from tests.service.test_full_disk import limit

FORMULAS = [*DATED[10::3], *DATED[-8:-5], *RECENT[2::3]]
CARDS = card_log(cards=150).rename_axis("tx").reset_index()
CARDS["tx"] = "t" + CARDS.tx.astype(str)
PAST, LATER = CARDS[:3600], CARDS[3600:]
VELOCITY, HABIT, PAST_FRAUD = "count(own, 1h)", "mean(own.amount, 30d)", "sum(own.fraud, 30d)"


def plain(frame):
    return frame.astype(dict.fromkeys(frame.select_dtypes("datetime"), str)).to_dict("records")


def lines(items):
    return "\n".join(map(json.dumps, items))


def streamed(server, path, items):
    return [json.loads(line) for line in server.post(path, content=lines(items)).iter_lines()]


def chances(answers):
    return [answer["probability"] for answer in answers]


def fitted(server, rows, events, target, name, terms, validation=None, **settings):
    def uploaded(frame):
        return None if frame is None else server.ok("POST", "/datasets", content=as_parquet(frame))["id"]

    rows, events, validation = map(uploaded, (rows, events, validation))
    settings |= {"time_column": "at", "max_rounds": 1}
    form = {"dataset": rows, "target": target, "settings": settings, "history": {name: {"dataset": events, **terms}}}
    job = server.ok("POST", "/jobs", json=form | {"validation": validation})
    return f"/models/{server.result(job)['model']}"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Of this module's own, as its store is copied."""
    with Server(tmp_path_factory.mktemp("live") / "store") as running:
        yield running


@pytest.fixture(scope="module")
def models(server, tmp_path_factory):
    """The paths of a model of many aggregates and of one that reads past frauds, and a copy of the store with them."""
    X, y, log = tied_tables(1, rows=600, events=2500)
    terms, own = {"key": {"who": "customer"}, "time": "when"}, {"key": "card", "time": "at"}
    formulas = {"formulas": [VELOCITY, HABIT, PAST_FRAUD], "label_delay": "2d", "exclude": ["tx"]}
    return (
        fitted(server, X.assign(y=y), log, "y", "e", terms, formulas=FORMULAS),
        fitted(server, PAST[:3000], PAST, "fraud", "own", own, PAST[3000:], **formulas),
        shutil.copytree(
            server.store, tmp_path_factory.mktemp("copy") / "store", ignore=shutil.ignore_patterns("scratch")
        ),
    )


@pytest.fixture
def cards(server, models):
    server.ok("POST", f"{models[1]}/live", json={"seed": True, "id_column": "tx", "lateness": "30d"})
    yield models[1]
    server.delete(f"{models[1]}/live")


def model_at(server, path):
    return loads(server.get(f"{path}/download").text)


def dataset_rows(server, dataset):
    return pd.DataFrame(map(json.loads, (server.store / "files" / dataset["parts"][0]["id"] / "data.jsonl").open()))


def in_a_batch(live, record):
    """A batch takes NumPy's exp and a record Python's, whose last bits differ on some processors."""
    columns = live.model.predict_columns(live.model.read([record | live.aggregates(record)]))
    return {name: column.tolist()[0] for name, column in columns.items()}


@pytest.mark.parametrize("seed", [2, 3])
def test_a_replay_scores_as_live_and_a_batch_do(server, models, seed):
    path, rng, (X, _, log) = models[0], np.random.default_rng(seed), tied_tables(seed, rows=80, events=400)
    X, log, model = X.assign(id=X.index), log.assign(id=log.index), model_at(server, path)
    assert {*FORMULAS} <= {*model.histories[0].formulas}
    # An event comes up to a day late, some of them twice, and a record waits for that day to end.
    sent = pd.concat([log, log.sample(60, random_state=seed)])
    arrivals = [
        *(sent.when + pd.to_timedelta(rng.integers(0, 3, len(sent)) * 12, "h")),
        *(X["at"] + pd.Timedelta("1D")),
    ]
    items = pd.DataFrame({"item": [*plain(sent), *plain(X)], "scored": np.arange(len(arrivals)) >= len(sent)})
    items = items.assign(at=arrivals).sample(frac=1, random_state=seed).sort_values(["at", "scored"], kind="stable")
    server.ok("POST", f"{path}/live", json={"lateness": "3d"})
    live, found, expected, singly = Live(model, lateness="3d"), {}, {}, {}
    for (_, scored), group in items.groupby(["at", "scored"]):
        route, items = f"{path}/predict" if scored else f"{path}/live/events", group.item.tolist()
        if (way := rng.integers(3)) == 0:
            answers = streamed(server, f"{route}/stream", items)
        elif way == 1 or not scored:
            answers = server.ok("POST", route, content=json.dumps(items))
        else:
            answers = [server.ok("POST", route, content=json.dumps(item)) for item in items]
        if scored:
            found |= {item["id"]: answer for item, answer in zip(items, answers, strict=True)}
            singly |= {item["id"]: live.score(item) for item in items}
            expected |= {item["id"]: in_a_batch(live, item) if way == 1 else singly[item["id"]] for item in items}
        else:
            repeats = sum(not live.add("e", item) for item in items)
            assert repeats == (answers["repeated"] if way else sum(answer["repeated"] for answer in answers))
    kept = dataset_rows(server, server.ok("POST", f"{path}/live/dataset", json={"assume": False, "label_delay": 0}))
    server.ok("DELETE", f"{path}/live")
    assert found == expected
    assert found == {id: pytest.approx(answer, rel=0, abs=1e-9) for id, answer in singly.items()}
    batch, made = model.predict_proba(X, history={"e": log})[:, 1], model.aggregates(X, history={"e": log})
    np.testing.assert_allclose(chances(found[id] for id in X.id), batch, 0, 1e-9)
    for text in made:
        assert_same(kept.sort_values("id")[text], made[text], text)


def test_each_refusal_says_which_and_the_rest_is_taken(server, cards):
    first, second, third = plain(LATER[:3])
    old = first | {"at": "2023-06-01 10:00:00", "tx": "old"}
    mixed = [first, old, second | {"amount": "much"}, 7, first, second]
    response = server.post(f"{cards}/live/events", json=mixed)
    assert "3 of the 6 events were taken; event 2:" in refusal(response, 422) and "too late" in response.text
    receipt = response.json()
    assert (receipt["added"], receipt["repeated"]) == (2, 1)
    assert [(r["number"], r["cause"]) for r in receipt["refused"]] == [(2, "late"), (3, "malformed"), (4, "malformed")]
    answers = server.post(f"{cards}/live/events/stream", content=f"{lines([third, old])}\n\n{{oops\n{lines([third])}")
    answers = [json.loads(line) for line in answers.iter_lines()]
    found = [(answer["line"], answer.get("cause"), answer.get("repeated")) for answer in answers]
    assert found == [(1, None, False), (2, "late", None), (4, "malformed", None), (5, None, True)]
    assert server.ok("POST", f"{cards}/live/events", json=plain(PAST[-5:]))["repeated"] == 5  # They were in the seed.
    status = server.ok("GET", f"{cards}/live?sizes=true")
    assert (status["events"], status["sizes"]["own"]["keys"]) == (3, 150)
    assert "live already" in refusal(server.post(f"{cards}/live"), 409)
    assert "names one history" in refusal(server.post(f"{cards}/live/events?history=a&history=own", json=first), 422)
    assert "no history 'onw'" in refusal(server.post(f"{cards}/live/events?history=onw", json=first), 422)
    assert "not valid JSON" in refusal(server.post(f"{cards}/live/events", content="{"), 400)
    assert "record 2:" in refusal(server.post(f"{cards}/predict", json=[first, {"amount": 3}]), 422)
    assert "older than" in refusal(server.post(f"{cards}/predict", json=old), 422)
    assert server.ok("GET", f"{cards}/live")["scored"] == 0


def test_limits_change_without_posting_again(server, cards):
    burst = [plain(LATER[:1])[0] | {"card": 999, "tx": f"b{n}"} for n in range(101)]
    probe = burst[0] | {"at": str(LATER["at"].iloc[0] + pd.Timedelta("1min"))}
    server.ok("PATCH", f"{cards}/live", json={"max_events": 100})
    receipt = server.post(f"{cards}/live/events", json=burst).json()
    assert (receipt["added"], receipt["refused"][0]["cause"]) == (100, "size")
    before = server.ok("POST", f"{cards}/predict", json=probe)
    assert "nothing was changed" in refusal(server.patch(f"{cards}/live", json={"max_events": 90}), 422)
    assert "length of time" in refusal(server.patch(f"{cards}/live", json={"lateness": "soon"}), 422)
    status = server.ok("PATCH", f"{cards}/live", json={"max_events": 200})
    assert (status["max_events"], status["lateness"], status["events"]) == (200, "30d", 100)
    assert server.ok("POST", f"{cards}/predict", json=probe) == before
    assert server.ok("POST", f"{cards}/live/events", json=burst) == {"added": 1, "repeated": 100, "refused": []}


def test_a_record_may_still_bring_its_events(server, cards):
    (record,), model = plain(LATER[:1]), model_at(server, cards)
    alone = model.predict_record(record | {"own": []})
    assert server.ok("POST", f"{cards}/predict", json=record | {"own": []}) == alone
    assert (
        server.ok("POST", f"{cards}/predict", json=model.joined_record(record | {"own": []}) | {"own": None}) == alone
    )
    assert server.ok("POST", f"{cards}/predict?drift=false", json=record | {"tx": "trial"}) != alone
    explained = server.ok("POST", f"{cards}/explain", json=record)["outputs"]
    assert explained["probability"] == server.ok("POST", f"{cards}/predict", json=record)["probability"]
    assert server.ok("GET", f"{cards}/live")["scored"] == 1


def test_outcomes_feed_the_events_monitoring_and_a_refit(server, cards):
    model, frauds = model_at(server, cards), LATER[LATER.fraud == 1]
    assert "no record" in refusal(server.post(f"{cards}/live/dataset"), 422)
    events = plain(LATER.assign(fraud=0))
    server.ok("POST", f"{cards}/live/events", json=events)
    answers = streamed(server, f"{cards}/live/outcomes/stream", plain(frauds[["tx", "fraud"]]))
    assert [answer["repeated"] for answer in answers] == [False] * len(frauds)
    assert server.ok("POST", f"{cards}/live/events", json=events)["added"] == 0  # A retry undoes no outcome.
    scores = chances(server.ok("POST", f"{cards}/predict", json=plain(LATER.drop(columns="fraud"))))
    np.testing.assert_allclose(scores, model.predict_proba(LATER, history={"own": CARDS})[:, 1], 0, 1e-9)
    wrong = [{"tx": "nobody", "fraud": 1}, {"tx": "t3600", "fraud": "maybe"}, {"tx": "t3600", "Fraud": 1}]
    receipt = server.post(f"{cards}/live/outcomes", json=[*wrong, *plain(frauds[["tx", "fraud"]][:1])]).json()
    assert [r["cause"] for r in receipt["refused"]] == ["unknown", "malformed", "malformed"] and receipt[
        "repeated"
    ] == 1

    reported = server.ok("POST", f"{cards}/live/dataset")
    assert reported["rows"] == len(frauds) and "have no outcome, and are left out" in reported["notices"][0]
    dataset = server.ok("POST", f"{cards}/live/dataset", json={"assume": 0})
    settled = LATER[LATER["at"] <= LATER["at"].max() - pd.Timedelta("2D")]
    kept = dataset_rows(server, dataset)
    assert kept.tx.tolist() == settled.tx.tolist() and kept.fraud.tolist() == settled.fraud.tolist()
    assert_same(kept[PAST_FRAUD], model.aggregates(settled, history={"own": CARDS})[PAST_FRAUD])
    period = {"assume": 0, "since": str(LATER["at"].iloc[500]), "as_of": "2025-01-01"}
    assert server.ok("POST", f"{cards}/live/dataset", json=period)["rows"] == len(LATER) - 500
    assert "not among the classes" in refusal(server.post(f"{cards}/live/dataset", json={"assume": "good"}), 422)

    watched = server.ok("GET", f"{cards}/monitoring", params={"dataset": dataset["id"]})
    assert watched["rows"] == len(settled) and watched["performance"]
    again = server.get(f"{cards}/scores", params={"dataset": dataset["id"], "format": "jsonl"})
    np.testing.assert_allclose(chances(map(json.loads, again.iter_lines())), scores[: len(settled)], 0, 1e-9)
    refitted = server.result(server.ok("POST", f"{cards}/refit", json={"dataset": dataset["id"]}))["model"]
    version = server.ok("GET", f"/models/{refitted}")
    assert version["before_refit"] and "validation" in version["metrics"]
    edit = {"changes": {"drop": [HABIT]}}
    edited = server.result(server.ok("POST", f"/models/{refitted}/edit", json=edit))["model"]
    for path in (f"/models/{refitted}", f"/models/{edited}"):
        scores = chances(server.ok("POST", f"{path}/predict", json=plain(LATER[-50:])))
        batch = model_at(server, path).predict_proba(LATER[-50:], history={"own": CARDS})[:, 1]
        np.testing.assert_allclose(scores, batch, 0, 1e-9)


def test_a_version_with_further_aggregates_takes_the_stored_events(server, models):
    first = models[1]
    job = server.ok("POST", f"{first}/edit", json={"changes": {"drop": [PAST_FRAUD]}})
    narrow = f"/models/{server.result(job)['model']}"
    assert PAST_FRAUD not in server.ok("POST", f"{narrow}/live", json={"seed": True, "lateness": "30d"})["aggregates"]
    server.ok("POST", f"{narrow}/live/events", json=plain(LATER))
    assert "PATCH" in refusal(server.post(f"{first}/predict", json=plain(LATER[-1:])), 422)
    server.ok("PATCH", f"{first}/live")
    server.ok("DELETE", narrow)
    scores = chances(server.ok("POST", f"{first}/predict", json=plain(LATER[-50:])))
    server.ok("DELETE", f"{first}/live")
    batch = model_at(server, first).predict_proba(LATER[-50:], history={"own": CARDS})[:, 1]
    np.testing.assert_allclose(scores, batch, 0, 1e-9)
    assert "is not live" in refusal(server.post(f"{first}/live/events", json={}), 404)
    assert "history 'own' is missing" in refusal(server.post(f"{first}/predict", json=plain(LATER[-1:])), 422)


def test_what_was_acknowledged_survives_a_kill(models):
    (_, path, store), events, probes = models, plain(LATER), plain(LATER[-60:])
    with Server(store) as server:
        terms = {"seed": True, "id_column": "tx", "lateness": "30d", "snapshot_every": 700}
        server.ok("POST", f"{path}/live", json=terms)
        for dataset in server.ok("GET", "/datasets"):
            server.ok("DELETE", f"/datasets/{dataset['id']}")
        assert len(streamed(server, f"{path}/live/events/stream", events[:700])) == 700
        until(lambda: server.ok("GET", f"{path}/live")["snapshot_events"] == 700)
        server.ok("POST", f"{path}/live/events", json=events[700:])
        scores = server.ok("POST", f"{path}/predict", json=probes)
        server.ok("POST", f"{path}/live/outcomes", json=plain(LATER[-60:][["tx", "fraud"]]))
        status = server.ok("GET", f"{path}/live")
        server.process.send_signal(signal.SIGKILL)
        assert server.process.wait() == -signal.SIGKILL
    folder = store / "files" / status["id"]
    with closing(sqlite3.connect(folder / "journal.sqlite")) as database, database:  # As if killed before refusing it.
        database.execute("INSERT INTO events (history, body) VALUES ('own', '{\"card\": 1}')")
    with Server(store) as server:
        assert server.ok("POST", f"{path}/predict", json=probes) == scores
        assert server.ok("POST", f"{path}/live/events", json=events)["added"] == 0
        assert server.ok("GET", f"{path}/live") == status
        batch = model_at(server, path).predict_proba(LATER[-60:], history={"own": CARDS})[:, 1]
        np.testing.assert_allclose(chances(scores), batch, 0, 1e-9)

        further = [probes[0] | {"tx": f"f{n}"} for n in range(3)]
        limit(server, 1000)
        assert "disk is full" in refusal(server.post(f"{path}/live/events", json=further), 507)
        assert server.ok("POST", f"{path}/predict?drift=false", json=probes) == scores
        limit(server, -1)
        assert server.ok("POST", f"{path}/live/events", json=further)["added"] == 3

        dataset = server.ok("POST", f"{path}/live/dataset")
        assert server.ok("GET", f"{path}/monitoring?dataset={dataset['id']}")["rows"] == 60
        for version in server.ok("GET", "/models"):
            assert folder.exists() or version["family"] != status["family"]
            server.ok("DELETE", f"/models/{version['id']}")
        assert [found.name for found in (store / "files").iterdir()] == [dataset["parts"][0]["id"]]


def test_a_column_that_has_gone_blank_is_warned_of(server, cards):
    response = server.post(f"{cards}/live/events", json=[event | {"amount": None} for event in plain(LATER[:500])])
    assert "'amount' is blank in 100%" in response.headers["Strongvar-Warning"]
