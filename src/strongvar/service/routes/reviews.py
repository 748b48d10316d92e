"""From a first draft to an approved model: edits, cut-offs, grades, comparisons, monitoring and the document."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse
from pydantic import Field

from strongvar.errors import InputError
from strongvar.model.record import GIVEN, TRAINING, UNSEEN
from strongvar.parameters.readers import named_pairs
from strongvar.parameters.table import ALERTS, CUTOFF, EVENT, REVIEW, SIGNED, STAKES
from strongvar.service.downloads import TableFormat, made_file
from strongvar.service.options import EDIT_OPTIONS, read_settings
from strongvar.service.outputs import histories_of
from strongvar.service.products import histories, model_rows, origin_of, sources
from strongvar.service.records import Dataset, Job, ModelVersion, Settings
from strongvar.service.routes.models import Chosen, RefitForm, VersionQuery, file_name, submit_version, with_title
from strongvar.service.state import Current, Service
from strongvar.table.target import check_confirms

router = APIRouter(prefix="/models/{id}", tags=["review"])

Format = Annotated[Literal["json", "html"], Query(description="The figures, or a page that stands alone.")]
DatasetQuery = Annotated[str | None, Query(description="By default the rows that the model was fitted on.")]


class EditForm(RefitForm):
    dataset: str | None = Field(None, description="By default the rows that the model was fitted on.")
    changes: Settings = Field(
        {},
        description="Any of drop, add, bins, monotone, points, blanks and wording; grades or scale; and rate, "
        "the long-run one. pos_label confirms that the event is the bad class.",
    )
    cutoff: Settings = Field(
        {},
        description="One of score, approval_rate, bad_rate, queue, false_positive_rate and most_profit; "
        "any gain and loss.",
    )
    author: str | None = Field(None, description=SIGNED["author"].help)
    reason: str | None = Field(None, description=SIGNED["reason"].help)


def origin_on(model: ModelVersion, service: Service, id: str | None, history: dict[str, str]) -> dict[str, Any]:
    """The fields of a job of this model on that dataset as it is now, or else on the rows of its fit."""
    dataset = service.store.get(Dataset, id or model.dataset)
    parts = len(dataset.parts) if id else model.parts
    return origin_of(model, dataset=dataset.id, parts=parts, history=histories_of(model, history))


def _edit(model: ModelVersion, service: Service, form: EditForm) -> Job:
    origin = origin_on(model, service, form.dataset, form.history)
    names = [column.name for column in (*service.store.get(Dataset, origin["dataset"]).columns, *model.columns)]
    changes = read_settings(form.changes, EDIT_OPTIONS, names)
    changes |= {"cutoff": read_settings(form.cutoff, CUTOFF, names)} if form.cutoff else {}
    if not changes.keys() - EVENT.keys():
        raise InputError("say what to change, in changes or cutoff")
    if {"grades", "scale"} <= changes.keys():
        raise InputError("give either grades, to find so many, or a scale")
    if "pos_label" in changes:
        check_confirms(changes["pos_label"], model.outcome.classes, model.outcome.event)
    changes |= read_settings(form.model_dump(include=set(SIGNED)), SIGNED, names)
    return Job(**origin, kind="edit", source=model.id, changes=changes)


@router.post("/edit", status_code=202)
async def edit_model(model: Chosen, service: Current, form: EditForm, version: VersionQuery = None) -> Job:
    """A job that makes the changes in a new version. This one goes on serving."""
    return await asyncio.to_thread(submit_version, service, _edit(model, service, form), version)


@router.post("/edit/preview")
async def preview_edit(model: Chosen, service: Current, form: EditForm) -> dict[str, Any]:
    """What the changes would cost on held-out rows, and the tables after them. Nothing is stored."""
    job = _edit(model, service, form)
    reply = await service.chores.run("reviewing.preview", **model_rows(job, service.store), changes=job.changes)
    return dict(reply.result)


@router.get("/tables")
async def get_tables(model: Chosen, service: Current) -> dict[str, Any]:
    """Each variable's bins with their points, and the reasons with their words and codes."""
    return dict((await service.chores.run("reviewing.tables", folder=service.store.folder(model.id))).result)


async def _rows(
    model: Chosen,
    service: Current,
    dataset: DatasetQuery = None,
    history: Annotated[list[str], Query(description="NAME=DATASET; by default a history's is that of the fit.")] = [],  # noqa: B006
) -> dict[str, Any]:
    origin = origin_on(model, service, dataset, named_pairs(history, "history", "DATASET"))
    return model_rows(Job(**origin, kind="edit", source=model.id), service.store)


Rows = Annotated[dict[str, Any], Depends(_rows)]


def _alerts(
    queue: Annotated[float | None, Query(description=ALERTS["queue"].help)] = None,
    false_positive_rate: Annotated[float | None, Query(description=ALERTS["false_positive_rate"].help)] = None,
    amount_column: Annotated[str | None, Query(description=ALERTS["amount_column"].help)] = None,
) -> dict[str, Any]:
    return {"queue": queue, "false_positive_rate": false_positive_rate, "amount_column": amount_column}


Alerts = Annotated[dict[str, Any], Depends(_alerts)]


Answering = Callable[..., Awaitable[Response]]


def _answering(
    model: Chosen, service: Current, rows: Rows, format: Format = "json", dataset: DatasetQuery = None
) -> Answering:
    async def answer(task: str, **arguments: Any) -> Response:
        found = (await service.chores.run(f"reviewing.{task}", page=format == "html", **rows | arguments)).result
        if format == "json":
            return JSONResponse(found)
        return HTMLResponse(with_title(found, model, service.store.get(Dataset, dataset or model.dataset).name))

    return answer


Answer = Annotated[Answering, Depends(_answering)]


@router.get("/scales")
async def get_scales(rows: Rows, service: Current) -> dict[str, list[tuple[float, float | str]]]:
    """For each variable with cuts, round values at which it could be cut, each after the share of the rows below it."""
    return dict((await service.chores.run("reviewing.scales", **rows)).result)


@router.get("/cutoffs")
async def get_cutoffs(
    rows: Rows,
    answer: Answer,
    alerts: Alerts,
    gain: Annotated[str | None, Query(description=STAKES["gain"].help)] = None,
    loss: Annotated[str | None, Query(description=STAKES["loss"].help)] = None,
    score: Annotated[float | None, Query(description="A cut-off to give as `chosen`, in place of the model's.")] = None,
    pos_label: Annotated[str | None, Query(description=EVENT["pos_label"].help)] = None,
) -> Response:
    """The approval rate, the bad rate and any profit at each cut-off. For rare events, precision and recall too.

    Rows without an outcome are left out. If no row has one, `outcomes` is false, and only approval rates are given.
    """
    settings = rows["settings"] | ({} if pos_label is None else {"pos_label": pos_label})
    return await answer("cutoffs", settings=settings, gain=gain, loss=loss, score=score, alerts=alerts)


@router.get("/comparison")
async def get_comparison(
    rows: Rows,
    service: Current,
    answer: Answer,
    alerts: Alerts,
    champion: Annotated[str | None, Query(description="A column of scores or of grades. By default the fit's.")] = None,
    champion_model: Annotated[str | None, Query(description="Or the id of another model.")] = None,
    approval_rate: Annotated[float | None, Query(gt=0, lt=1)] = None,
) -> Response:
    """The difference in AUC with its paired interval, the swap sets, and both curves.

    For rare events, `alerts` has the gain in average precision with its interval, and in recall and precision.
    """
    if champion is not None and champion_model is not None:
        raise InputError("give either champion, a column of scores or grades, or champion_model")
    other = None if champion_model is None else service.store.get(ModelVersion, champion_model)
    history = (histories(service.store, histories_of(other, {})) if other else {}) | rows["history"]
    given = {"column": champion, "other": other and service.store.folder(other.id), "approval_rate": approval_rate}
    return await answer("comparison", history=history, **given, alerts=alerts)


@router.get("/fairness")
async def get_fairness(
    answer: Answer,
    protected: Annotated[list[str], Query(description="Columns beside those that the fit was told of.")] = [],  # noqa: B006
) -> Response:
    """By group: approval rates and their ratios, calibration and error rates; and the variables that tell the group.

    Rows without an outcome are left out. If no row has one, only the approval rates and their ratios are given.
    """
    return await answer("fairness", protected=protected)


@router.get("/monitoring")
async def get_monitoring(
    answer: Answer,
    service: Current,
    time_column: Annotated[str | None, Query(description="Gives the figures by period.")] = None,
    id_column: Annotated[str | None, Query(description="Gives the migration between grades, by this id.")] = None,
    earlier: Annotated[
        str | None, Query(description="A dataset. The migration is from its rows, and not between periods.")
    ] = None,
) -> Response:
    """A dataset's drift and, if it has the target's column, its performance. A model with grades has both by grade.

    These rows do not count as traffic.
    """
    before = [] if earlier is None else sources(service.store, service.store.get(Dataset, earlier))
    given = {"time_column": time_column, "id_column": id_column, "earlier": before}
    return await answer("monitoring", **given)


@router.get("/grades")
async def get_grades(rows: Rows, service: Current) -> dict[str, Any]:
    """The report's section on grades and calibration: the scale, and each grade's test on each sample."""
    return dict((await service.chores.run("reviewing.grades", **rows)).result)


@router.get("/bins", response_class=FileResponse)
async def get_bins(
    model: Chosen,
    rows: Rows,
    service: Current,
    sample: Annotated[list[str], Query(description="A labelled dataset to show the bins on. May be repeated.")] = [],  # noqa: B006
    format: Annotated[TableFormat | Literal["html"], Query(description="html is the report, with them.")] = "json",
) -> FileResponse:
    """A row for each variable, bin and sample: the model's own samples, and these datasets under their names."""
    datasets = [service.store.get(Dataset, id) for id in dict.fromkeys(sample)]
    taken = Counter([TRAINING, GIVEN, *UNSEEN, *(dataset.name for dataset in datasets)])
    samples = {d.name if taken[d.name] == 1 else f"{d.name} ({d.id})": sources(service.store, d) for d in datasets}
    return await made_file(service, file_name(model, f"-bins.{format}"), "reviewing.bins", rows | {"samples": samples})


class DocumentForm(RefitForm):
    dataset: str | None = Field(None, description="By default the rows that the model was fitted on.")
    notes: str | dict[str, str] = Field("", description="Your own text: Markdown, or each heading with its text.")
    title: str = Field("", description="For the cover, unless the notes have one.")
    settings: Settings = Field({}, description=f"Any of {', '.join(REVIEW | ALERTS)}, in place of the fit's.")


@router.post("/document", response_class=FileResponse)
async def write_document(model: Chosen, service: Current, form: DocumentForm | None = None) -> FileResponse:
    """The model's documentation, as a Word file. The header `Strongvar-Warning` tells what is still unwritten."""
    form = form or DocumentForm.model_validate({})
    origin = origin_on(model, service, form.dataset, form.history)
    names = [column.name for column in service.store.get(Dataset, origin["dataset"]).columns]
    origin["settings"] |= read_settings(form.settings, REVIEW | ALERTS, names)
    rows = model_rows(Job(**origin, kind="edit", source=model.id), service.store)
    given = rows | {"notes": form.notes, "title": form.title}
    return await made_file(service, file_name(model, ".docx"), "reviewing.document", given)


@router.get("/document/notes", response_class=PlainTextResponse)
async def get_empty_notes(rows: Rows, service: Current) -> str:
    """Markdown to fill in, with the headings that this model's document asks for."""
    return str((await service.chores.run("reviewing.empty_notes", **rows)).result)
