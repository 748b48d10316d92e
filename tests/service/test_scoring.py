import asyncio
import threading
from types import SimpleNamespace

from strongvar.service.scoring import Scorers
from tests.inputs.loans import fitted, loans


def test_single_records_are_scored_and_counted_while_a_batch_runs(tmp_path):
    fitted("StrongClassifier").save(tmp_path / "model.json")
    store = SimpleNamespace(get=lambda _, id: SimpleNamespace(id=id), folder=lambda _: tmp_path)
    scorers, finish, record = Scorers(store), threading.Event(), loans()[0].iloc[0].to_dict()

    async def traffic():
        batch = asyncio.ensure_future(scorers.run_batch(finish.wait, 120))
        for _ in range(1100):
            (await scorers.get("model")).one(record, None, counted=True, doubts=[])
        counted, waiting = await scorers.run((await scorers.get("model")).drift), not batch.done()
        finish.set()
        await batch
        return counted["rows"], waiting

    assert asyncio.run(traffic()) == (1100, True)
    scorers.close()
