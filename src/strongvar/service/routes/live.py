"""Live models: starting and stopping one, its events and outcomes, and the dataset that those become."""

import asyncio
import logging
import shutil
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from strongvar.errors import InputError, StrongvarError, spelled
from strongvar.service.bodies import RECORD, RECORDS, accepts, json_line, parse, warning_header
from strongvar.service.feeds import Answer, Feed, Taken
from strongvar.service.journal import Journal
from strongvar.service.outputs import histories_of
from strongvar.service.products import source
from strongvar.service.records import Dataset, LiveModel, ModelVersion, Part, new_id
from strongvar.service.refusals import Cause, Conflict, cause_of
from strongvar.service.routes.datasets import described
from strongvar.service.routes.jobs import Form
from strongvar.service.routes.models import Chosen
from strongvar.service.state import Current, Service
from strongvar.service.streaming import JSON_LINES, LineByLine, line_answers
from strongvar.service.uploads import label
from strongvar.service.workers import WorkerFault
from strongvar.table.text import brief, nearest

router = APIRouter(prefix="/models/{id}/live", tags=["live"])

HistoryQuery = Annotated[list[str] | None, Query(description="The events' one history, if the model reads several.")]
Take = Callable[[Sequence[Any]], list[Answer]]

_ONE_OR_A_LIST = accepts({"application/json": {"oneOf": [RECORD, RECORDS]}})
_LINES = accepts({JSON_LINES: RECORD})


class LimitsForm(Form):
    lateness: str | float | None = Field(
        default=None, description="How far an event may lie behind the latest, such as 1d."
    )
    max_events: int | None = Field(default=None, ge=1, description="The most events that one key may hold.")
    snapshot_every: int = Field(
        default=20_000, ge=100, description="The events between snapshots, which a start replays."
    )


class StartForm(LimitsForm):
    seed: bool = Field(
        default=False, description="Whether it starts from the events' datasets that it was fitted with."
    )
    history: dict[str, str] = Field(default={}, description="By history: a dataset of events to start from.")
    id_column: str = Field(default="id", min_length=1, description=LiveModel.model_fields["id_column"].description)


class RowsForm(Form):
    name: str | None = None
    assume: str | bool | int | float | None = Field(
        default=None,
        description="The label of rows without an outcome after the label delay. Younger rows are then left out.",
    )
    label_delay: str | float | None = Field(default=None, description="By default the model's.")
    since: str | int | float | None = Field(default=None, description="The earliest time of a row.")
    as_of: str | int | float | None = Field(default=None, description="The present. By default the latest row's time.")


class Status(LiveModel):
    events: int = Field(description="How many were posted and taken, without repeats.")
    scored: int = Field(description="How many records with an id were scored.")
    outcomes: int
    sizes: dict[str, dict[str, int]] | None = Field(
        default=None, description="By history: the keys and events in memory."
    )


class Refused(BaseModel):
    number: int = Field(description="Its place in the list, from 1.")
    cause: Cause
    error: str


class Receipt(BaseModel):
    """All that is not `refused` was taken, and is on the disk."""

    added: int
    repeated: int = Field(description="Those that had come before, id and all, and change nothing.")
    refused: list[Refused]
    detail: str | None = Field(default=None, description="With the status 422, if any was refused.")


_RECEIPTS: dict[int | str, dict[str, Any]] = {200: {"model": Receipt}, 422: {"model": Receipt}}


@router.post("", status_code=201)
async def start_live(model: Chosen, service: Current, form: StartForm | None = None) -> Status:
    """From now on its versions take events, and score a record by its key alone."""
    form, store = form or StartForm(), service.store
    if any(form.id_column in needs["event"] for needs in model.events.values()):
        raise InputError(f"the model's histories read {brief(form.id_column)}: name the events' own id in `id_column`")
    terms = histories_of(model, form.history)
    seeds = {name: store.get(Dataset, t.dataset) for name, t in terms.items() if form.seed or name in form.history}
    given = form.model_dump(exclude={"seed", "history"}) | {"target": model.settings["target"]}
    record = LiveModel(name=model.name, family=model.family, aggregates=model.aggregates, **given)
    async with service.editing(model.family):
        store.get(ModelVersion, model.id)
        if service.feeds.find(model):
            raise Conflict(f"model {model.id} is live already: PATCH changes its limits, and DELETE stops it")
        with store.scratch() as own, store.scratch() as snapshot:
            Journal.create(own)
            for name, dataset in seeds.items():
                record.seed[name] = [await asyncio.to_thread(_copied, part, service, own) for part in dataset.parts]
            record = await _built(service, record, store.folder(model.id), own, snapshot)
            await asyncio.to_thread(store.put, record, folders={record.id: own, record.snapshot: snapshot})
        feed = await service.feeds.open(record).ready()
        return await asyncio.to_thread(_status, feed, service)


@router.get("")
async def get_live(
    model: Chosen,
    service: Current,
    sizes: Annotated[bool, Query(description="Whether to count what is in memory. Scoring waits meanwhile.")] = False,
) -> Status:
    feed = service.feeds.get(model)
    status = await asyncio.to_thread(_status, feed, service)
    status.sizes = await feed.run((await feed.ready()).live.sizes) if sizes else None
    return status


@router.patch("")
async def change_live(model: Chosen, service: Current, form: LimitsForm | None = None) -> Status:
    """Makes the state anew from the stored events: under other limits, or for a version with further aggregates."""
    async with service.editing(model.family):
        feed, store = service.feeds.get(model), service.store
        changes = form.model_dump(exclude_unset=True) if form else {}
        folder = store.folder(feed.record.snapshot)
        if feed.lacks(model):
            folder, changes["aggregates"] = store.folder(model.id), model.aggregates
        changes |= {"snapshot": new_id(), "snapshot_events": await feed.run(feed.settled)}
        with store.scratch() as out:
            record = feed.record.model_copy(update=changes)
            await feed.run(feed.switch, await _built(service, record, folder, store.folder(record.id), out), out)
        return await asyncio.to_thread(_status, feed, service)


@router.delete("", status_code=204)
async def stop_live(model: Chosen, service: Current) -> None:
    """Deletes its events, scored rows and outcomes. Datasets that were made of them stay."""
    async with service.editing(model.family):
        feed = service.feeds.get(model)
        await asyncio.to_thread(service.store.delete, feed.record)
        service.feeds.forget(feed)


@router.post("/events", openapi_extra=_ONE_OR_A_LIST, responses=_RECEIPTS)
async def post_events(model: Chosen, service: Current, request: Request, history: HistoryQuery = None) -> Response:
    """One event or a list. Each is taken or refused on its own."""
    feed = await service.feeds.get(model).ready()
    return await _posted(service, feed, request, partial(feed.add_events, _history(feed, history)), "event")


@router.post("/events/stream", openapi_extra=_LINES)
async def stream_events(model: Chosen, service: Current, history: HistoryQuery = None) -> Response:
    """For each line that holds an event: its `line` with `repeated` once it is taken, or with `error` and `cause`."""
    feed = await service.feeds.get(model).ready()
    return _streamed(service, feed, partial(feed.add_events, _history(feed, history)))


@router.post("/outcomes", openapi_extra=_ONE_OR_A_LIST, responses=_RECEIPTS)
async def post_outcomes(model: Chosen, service: Current, request: Request) -> Response:
    """One outcome or a list. Each has the id of a record that was scored, and a label under the target's name."""
    feed = await service.feeds.get(model).ready()
    return await _posted(service, feed, request, feed.add_outcomes, "outcome")


@router.post("/outcomes/stream", openapi_extra=_LINES)
async def stream_outcomes(model: Chosen, service: Current) -> Response:
    """Each line is answered as in a stream of events."""
    feed = await service.feeds.get(model).ready()
    return _streamed(service, feed, feed.add_outcomes)


@router.post("/dataset", status_code=201)
async def make_live_dataset(model: Chosen, service: Current, form: RowsForm | None = None) -> Dataset:
    """The scored rows, with the aggregates that they had and their outcomes, for monitoring and a refit."""
    form, store, live = form or RowsForm(), service.store, service.feeds.get(model).record
    part = Part(name=label(form.name or f"{model.name}, scored live"), file="data.jsonl", reading={})
    given = form.model_dump(exclude={"name"}) | {"folder": store.folder(model.id), "journal": store.folder(live.id)}
    with store.scratch() as folder:
        async with service.editing(model.family):
            reply = await service.chores.run("live.labelled_rows", target=live.target, out=folder / part.file, **given)
        made = Dataset(name=part.name, parts=[part], rows=0, settings={"target": live.target})
        made = await described(service, made, [source(part, folder)])
        made.ready_made, made.notices = list(model.events), [*map(spelled, reply.result), *made.notices]
        await asyncio.to_thread(store.put, made, folders={part.id: folder})
    return made


def _copied(part: Part, service: Service, folder: Path) -> Part:
    """The dataset may be deleted, and a change of the limits reads the seed again."""
    copy = part.model_copy(update={"file": f"{part.id}-{part.file}"})
    shutil.copyfile(service.store.folder(part.id) / part.file, folder / copy.file)
    return copy


async def _built(service: Service, record: LiveModel, model: Path, own: Path, out: Path) -> LiveModel:
    seed = {name: [source(part, own) for part in parts] for name, parts in record.seed.items()}
    terms = record.model_dump(include={"lateness", "max_events", "id_column"}, exclude_none=True)
    given = {"folder": model, "journal": own, "upto": record.snapshot_events, "seed": seed} | terms
    return record.model_copy(update={"notices": (await service.chores.run("live.build", **given, out=out)).notices})


def _status(feed: Feed, service: Service) -> Status:
    with closing(Journal(service.store.folder(feed.record.id))) as journal:
        return Status.model_validate(feed.record.model_dump() | journal.counts())


def _history(feed: Feed, given: list[str] | None) -> str:
    if given and given[1:]:
        raise InputError("`history` names one history: post the events to each in turn")
    name, names = given[0] if given else None, [known.name for known in feed.live.model.histories]
    if name is None and len(names) != 1:
        several = f"the model reads the histories {brief(names)}: name the events' in `history`"
        raise InputError(several if names else "the model reads no events")
    if name is not None and name not in names:
        raise InputError(f"this model has no history {brief(name)}{nearest(name, names)}")
    return name or names[0]


async def _posted(service: Service, feed: Feed, request: Request, take: Take, noun: str) -> Response:
    def taken(body: bytes) -> list[Answer]:
        return take(items if isinstance(items := parse(body), list) else [items])

    answers = await feed.run(taken, await request.body())
    _snapshot_if_due(service, feed)
    kept = [answer for answer in answers if isinstance(answer, Taken)]
    refused: list[dict[str, Any]] = [
        {"number": n} | _refusal(a) for n, a in enumerate(answers, 1) if isinstance(a, InputError)
    ]
    added = sum(answer.new for answer in kept)
    receipt: dict[str, Any] = {"added": added, "repeated": len(kept) - added, "refused": refused}
    if refused:
        counts = f"{len(kept):,} of the {len(answers):,} {noun}s were taken; {noun} {refused[0]['number']}: "
        receipt["detail"] = (counts if answers[1:] else "") + refused[0]["error"]
    headers = warning_header([spelled(answer.warning) for answer in kept if answer.warning])
    return Response(json_line(receipt), 422 if refused else 200, headers, "application/json")


def _streamed(service: Service, feed: Feed, take: Take) -> Response:
    def line(number: int, answer: Answer) -> bytes:
        if isinstance(answer, InputError):
            return json_line({"line": number} | _refusal(answer))
        warning = {"warning": spelled(answer.warning)} if answer.warning else {}
        return json_line({"line": number, "repeated": not answer.new} | warning)

    async def answer(lines: list[bytes], first: int) -> bytes:
        answers = await feed.run(line_answers, lines, first, take)
        _snapshot_if_due(service, feed)
        return b"".join(line(*pair) for pair in answers)

    return LineByLine(answer, service, {})


def _refusal(error: InputError) -> dict[str, Any]:
    return {"cause": cause_of(error), "error": spelled(error)}


def _snapshot_if_due(service: Service, feed: Feed) -> None:
    if feed.snapshot_due and (feed.snapshotting is None or feed.snapshotting.done()):
        feed.snapshotting = asyncio.create_task(_snapshot(service, feed))


async def _snapshot(service: Service, feed: Feed) -> None:
    """A worker adds the journal's events to the last one, so that scoring and posting never pause."""
    store = service.store
    async with service.editing(feed.record.family):
        while feed.snapshot_due and store.find(LiveModel, feed.record.id):
            old, feed.snapshot_tried = feed.record, feed.last_number
            given = {
                "folder": store.folder(old.snapshot),
                "journal": store.folder(old.id),
                "after": old.snapshot_events,
            }
            try:
                with store.scratch() as out:
                    upto = await feed.run(feed.settled)
                    await service.chores.run("live.advance", **given, upto=upto, out=out)
                    await feed.run(
                        feed.save, old.model_copy(update={"snapshot": new_id(), "snapshot_events": upto}), out
                    )
            except (OSError, StrongvarError, WorkerFault) as error:
                logging.getLogger(__name__).error("cannot make a snapshot of the live model %s: %s", old.family, error)
