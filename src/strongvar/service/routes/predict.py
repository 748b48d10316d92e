"""Scoring records, and the drift of those scored so far."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request, Response

from strongvar.errors import InputError, spelled
from strongvar.model.model import Include
from strongvar.service import explaining
from strongvar.service.bodies import RECORD, RECORDS, accepts, json_line, parse, warning_header
from strongvar.service.live_scoring import LiveScorer
from strongvar.service.records import ModelVersion
from strongvar.service.routes.models import Chosen, find_model, included
from strongvar.service.scoring import Scorer
from strongvar.service.state import Current, Service, service_of
from strongvar.service.streaming import JSON_LINES, LineByLine, line_answers
from strongvar.table.text import brief

router = APIRouter(prefix="/models/{id}", tags=["predict"])

# These two routes read their own query: FastAPI's way would take as long as the scoring.
_QUERY = {
    "include": "Any of margin, contributions, card, points and reasons, with commas. A scorecard has the last two.",
    "version": "Another version of this model: a number, or latest.",
    "drift": "With false, these records do not count as traffic, and a live model does not keep them.",
}
_PARAMETERS = {
    "parameters": [
        {"name": n, "in": "query", "description": d, "schema": {"type": "string"}} for n, d in _QUERY.items()
    ]
}


@router.post("/predict", openapi_extra=_PARAMETERS | accepts({"application/json": {"oneOf": [RECORD, RECORDS]}}))
async def predict(id: str, request: Request) -> Response:
    """One record gives one object of outputs. A list of records gives a list, or an error about the first bad one."""
    service = await service_of(request)
    model, include, counted = _asked(service, id, request)
    body, scorer = await request.body(), await _scorer(service, model)
    notices: list[str] = []
    if body.lstrip()[:1] == b"{":
        answer = json_line(scorer.one(parse(body), include, counted, notices))
    else:
        answer, notices = await service.scorers.run_batch(_batch, scorer, body, include, counted)
    await _keep(scorer)
    headers = {"Strongvar-Model": model.id} | warning_header(notices)
    return Response(answer, headers=headers, media_type="application/json")


@router.post("/predict/stream", openapi_extra=_PARAMETERS | accepts({JSON_LINES: RECORD}))
async def predict_stream(id: str, request: Request) -> Response:
    """A line of outputs for each line that holds a record, in order. A bad line gives `error` and `line` instead."""
    service = await service_of(request)
    model, include, counted = _asked(service, id, request)
    scorer = await _scorer(service, model)

    async def answer(lines: list[bytes], first: int) -> bytes:
        answers = await service.scorers.run_batch(_lines, scorer, lines, first, include, counted)
        await _keep(scorer)
        return answers

    return LineByLine(answer, service, {"Strongvar-Model": model.id})


@router.get("/levels")
async def get_levels(model: Chosen, service: Current) -> dict[str, list[str]]:
    """The levels of each category that a record can have."""
    return await service.scorers.run(explaining.levels, (await service.scorers.get(model.id)).model)


@router.post("/explain", openapi_extra=accepts({"application/json": RECORD}))
async def explain_record(model: Chosen, service: Current, request: Request) -> Response:
    """How each value of a record is read, its outputs, and each variable's bin and points. It is no traffic."""
    scorer, record = await service.scorers.get(model.id), parse(await request.body())
    if isinstance(live := await _scorer(service, model), LiveScorer):
        record = live.joined(record, [])
    found = await service.scorers.run(explaining.explain, scorer.model, model.columns, record)
    return Response(json_line(found), media_type="application/json")


@router.get("/drift")
async def get_drift(model: Chosen, service: Current) -> dict[str, Any]:
    """How far the records scored so far lie from the training rows, for the score and for each variable."""
    return await service.scorers.run((await service.scorers.get(model.id)).drift)


@router.delete("/drift", status_code=204)
async def reset_drift(model: Chosen, service: Current) -> None:
    """Start counting anew."""
    await service.scorers.run((await service.scorers.get(model.id)).forget_traffic)


def _asked(service: Service, id: str, request: Request) -> tuple[ModelVersion, Include, bool]:
    query = request.query_params
    if unknown := [name for name in query if name not in _QUERY]:
        raise InputError(f"{brief(unknown[0])} is no parameter of predict, which takes {', '.join(_QUERY)}")
    if (drift := query.get("drift", "true").lower()) not in ("true", "false"):
        raise InputError(f"drift must be true or false, not {brief(drift)}")
    model = find_model(service.store, id, query.get("version"))
    return model, included(model, query.getlist("include") or None), drift == "true"


async def _scorer(service: Service, model: ModelVersion) -> Scorer | LiveScorer:
    scorer, feed = await service.scorers.get(model.id), service.feeds.find(model)
    return LiveScorer(scorer, await feed.ready(), model) if feed else scorer


async def _keep(scorer: Scorer | LiveScorer) -> None:
    if isinstance(scorer, LiveScorer) and scorer.unkept:
        await asyncio.to_thread(scorer.keep)


def _batch(scorer: Scorer | LiveScorer, body: bytes, include: Include, counted: bool) -> tuple[bytes, list[str]]:
    records, notices = parse(body), list[str]()
    if isinstance(records, dict):  # Behind a byte order mark.
        return json_line(scorer.one(records, include, counted, notices)), notices
    if not isinstance(records, list):
        raise InputError(f"the body must be a record or a list of records, not {brief(records)}")
    outputs, notices = scorer.batch(records, include, counted)
    return json_line(outputs), notices


def _lines(scorer: Scorer | LiveScorer, lines: list[bytes], first: int, include: Include, counted: bool) -> bytes:
    answers = line_answers(lines, first, lambda records: scorer.each(records, include, counted))
    return b"".join(
        json_line({"error": spelled(answer), "line": number} if isinstance(answer, InputError) else answer)
        for number, answer in answers
    )
