"""Fitted models: their files, exports and scores, and refits."""

from html import escape
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import FileResponse, HTMLResponse
from pydantic import Field

from strongvar.errors import InputError
from strongvar.service.downloads import made_file, stem_of
from strongvar.service.feeds import Feed
from strongvar.service.options import as_hints
from strongvar.service.outputs import Exporting, Scoring, histories_of
from strongvar.service.products import family_of, origin_of
from strongvar.service.records import Dataset, Job, ModelVersion
from strongvar.service.refusals import Conflict, NotFound
from strongvar.service.routes.jobs import Form
from strongvar.service.state import Current, Service
from strongvar.service.store import Store
from strongvar.service.uploads import label
from strongvar.table.text import brief

router = APIRouter(prefix="/models", tags=["models"])

IncludeQuery = Annotated[list[str] | None, Query(description="Any of the model's `includes`, with commas.")]
VersionQuery = Annotated[str | None, Query(description="Another version of this model: a number, or latest.")]


def find_model(store: Store, id: str, version: str | None) -> ModelVersion:
    model = store.get(ModelVersion, id)
    if version is None:
        return model
    family = family_of(model, store)
    if version == "latest":
        return family[-1]
    if not (found := [other for other in family if str(other.version) == version]):
        known = ", ".join(str(other.version) for other in family)
        raise NotFound(f"model {id} has no version {brief(version)}; it has {known} and latest")
    return found[0]


async def _chosen(id: str, service: Current, version: VersionQuery = None) -> ModelVersion:
    return find_model(service.store, id, version)


Chosen = Annotated[ModelVersion, Depends(_chosen)]


def included(model: ModelVersion, given: list[str] | None) -> list[str] | None:
    """In the library's words, where contributions are "variables"."""
    if given is None:
        return None
    wanted = [name.strip() for text in given for name in text.split(",") if name.strip()]
    if unknown := [name for name in wanted if name not in (*model.includes, "variables")]:
        raise InputError(f"this model gives no {brief(unknown[0])}; it gives {', '.join(model.includes)}")
    return ["variables" if name == "contributions" else name for name in wanted]


class RefitForm(Form):
    dataset: str | None = Field(None, description="By default the one that the model was fitted on, as it is now.")
    history: dict[str, str] = Field({}, description="The dataset of each history, likewise.")


@router.get("", response_model_exclude={"__all__": {"columns", "variables", "definition"}})
async def list_models(service: Current) -> list[ModelVersion]:
    """Every version, without its columns, variables and definition."""
    return service.store.all(ModelVersion)


@router.get("/{id}")
async def get_model(model: Chosen) -> ModelVersion:
    return model


class NameForm(Form):
    name: str


@router.patch("/{id}")
def rename_model(model: Chosen, service: Current, form: NameForm) -> ModelVersion:
    """All of its versions get the name."""
    if not (name := label(form.name).strip()):
        raise InputError("a name cannot be empty")
    with service.store.lock:
        service.store.put(*(other.model_copy(update={"name": name}) for other in family_of(model, service.store)))
    return service.store.get(ModelVersion, model.id)


@router.delete("/{id}", status_code=204)
async def delete_model(model: Chosen, service: Current) -> None:
    """Other versions stay. Any live events, scored rows and outcomes go with the last one."""

    def delete() -> Feed | None:
        with service.store.lock:
            service.runner.refuse_if_needed(model)
            others = [other for other in family_of(model, service.store) if other.deleted_version < model.version]
            service.store.put(*(other.model_copy(update={"deleted_version": model.version}) for other in others))
            feed = None if family_of(model, service.store)[1:] else service.feeds.find(model)
            service.scorers.delete(model, *([feed.record] if feed else ()))
            return feed

    async with service.editing(model.family):
        service.store.get(ModelVersion, model.id)
        if feed := await service.scorers.run(delete):
            service.feeds.forget(feed)


@router.get("/{id}/download", response_class=FileResponse)
async def download_model(model: Chosen, service: Current) -> FileResponse:
    """The model file, which `strongvar.load` and the command line read."""
    return FileResponse(service.store.folder(model.id) / "model.json", filename=file_name(model, ".json"))


@router.get("/{id}/report", response_class=FileResponse)
def get_report(
    model: Chosen,
    service: Current,
    titled: Annotated[bool, Query(description="Whether it gives the model's name and version.")] = False,
) -> Response:
    """One HTML page that stands alone."""
    path, name = service.store.folder(model.id) / "report.html", file_name(model, "-report.html")
    if titled:
        disposition = {"Content-Disposition": f"inline; filename*=utf-8''{quote(name)}"}
        return HTMLResponse(with_title(path.read_text("utf-8"), model), headers=disposition)
    return FileResponse(path, filename=name, content_disposition_type="inline")


def with_title(page: str, model: ModelVersion, rows: str | None = None) -> str:
    """Below its heading, a page says which model it is of and, if they were chosen, of which `rows`."""
    title = f"{model.name}, version {model.version}, id {model.id}" + (f", on {rows}" if rows else "")
    return page.replace("</h1>", f"</h1><p>{escape(title)}</p>", 1)


@router.get("/{id}/export", response_class=FileResponse)
async def export_model(
    model: Chosen,
    service: Current,
    asked: Annotated[Exporting, Depends()],
    include: IncludeQuery = None,
) -> FileResponse:
    """SQL, a Python module, C, Java, PMML, a scorecard's Excel workbook, or the table of reasons to word."""
    given = asked.given(model, service.store) | {"include": included(model, include)}
    return await _made(service, model, asked.ending, "outputs.export", given)


@router.get("/{id}/scores", response_class=FileResponse)
async def score_dataset(
    model: Chosen,
    service: Current,
    asked: Annotated[Scoring, Depends()],
    include: IncludeQuery = None,
) -> FileResponse:
    """A row for each row of a dataset, in order. These rows do not count as traffic."""
    given = asked.given(model, service.store) | {"include": included(model, include)}
    return await _made(service, model, f"-scores.{asked.format}", "outputs.scores", given)


@router.post("/{id}/refit", status_code=202)
def refit_model(model: Chosen, service: Current, form: RefitForm | None = None, version: VersionQuery = None) -> Job:
    """A job that fits new tables for the same formulas and bins, as a new version. This one goes on serving."""
    dataset = service.store.get(Dataset, (form and form.dataset) or model.dataset)
    names = [column.name for column in model.columns]
    if left_out := [name for name in names if name in as_hints(dataset.settings, names).get("exclude", ())]:
        raise InputError(
            f"the dataset leaves out {brief(left_out[0])}, which this model reads: drop it from the model, or fit anew"
        )
    history = histories_of(model, form.history if form else {})
    origin = origin_of(model, dataset=dataset.id, parts=len(dataset.parts), history=history)
    if dataset.id == model.validation:  # Rows that a version learns from cannot measure it.
        origin |= {"validation": None, "validation_parts": 0}
    return submit_version(service, Job(**origin, kind="refit", source=model.id), version)


def submit_version(service: Service, job: Job, version: str | None) -> Job:
    """A change to the latest version is refused if another would come first. One to an older version is deliberate."""
    with service.store.lock:
        source = service.store.get(ModelVersion, job.source or "")
        family = family_of(source, service.store)
        if version == "latest" and source.id != family[-1].id:
            raise Conflict(f"version {family[-1].version} was saved meanwhile: make the change on that one")
        revising = [other for other in service.runner.open() if other.kind in ("edit", "refit")]
        ahead = [other.id for other in revising if other.source in {model.id for model in family}]
        if ahead and source.id == family[-1].id:
            raise Conflict(
                f"job {ahead[0]} is making a newer version than {source.version}: "
                "wait for it, and make the change on that one"
            )
        return service.runner.submit(job)


async def _made(service: Service, model: ModelVersion, ending: str, task: str, given: dict[str, Any]) -> FileResponse:
    return await made_file(service, file_name(model, ending), task, given | {"folder": service.store.folder(model.id)})


def file_name(model: ModelVersion, ending: str) -> str:
    return f"{stem_of(model)}_v{model.version}{ending}"
