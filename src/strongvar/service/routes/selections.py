"""Selected columns, and the three parts of leave-one-feature-out selection: groups, their metrics, and the choice."""

import asyncio
from dataclasses import asdict
from typing import Literal

from fastapi import APIRouter
from pydantic import Field

from strongvar.history.given import EVERY
from strongvar.selection import ranking
from strongvar.service.options import DATASET_OPTIONS, METHOD_OPTIONS, in_force, job_settings
from strongvar.service.products import origin_of, rows_of
from strongvar.service.records import Dataset, Derived, Groups, Job, Metrics, Record, Selection, Settings
from strongvar.service.routes.jobs import DatasetForm, Form, JobForm, start_job
from strongvar.service.state import Current

router = APIRouter(tags=["selections"])


class MetricsForm(Form):
    groups: str
    settings: Settings = Field({}, description="Such as `cv` and `mode`. They add to those of the groups.")


class ChoiceForm(Form):
    metrics: str
    k: int | None = Field(None, strict=True, description="Keep this many groups.")
    threshold: float | None = Field(None, description="Keep the groups whose absence costs more than this.")
    metric: str | None = None


class ModelForm(Form):
    kind: Literal["fit", "scorecard"] = "fit"
    name: str | None = Field(None, description="A label for the model.")


@router.post("/groups", status_code=201)
async def make_groups(form: DatasetForm, service: Current) -> Groups:
    """Part one: the columns that are left out together. It fits no model."""
    origin = form.origin(service, "lofo")
    reply = await service.chores.run("selecting.group", **rows_of(Derived(**origin), service.store))
    groups = Groups(**origin, **reply.result, notices=reply.notices)
    await asyncio.to_thread(service.store.put, groups)
    return groups


@router.post("/metrics", status_code=202)
async def measure_groups(form: MetricsForm, service: Current) -> Job:
    """Part two: a job that measures a model without each group, on the rows that the groups were made from."""
    groups = service.store.get(Groups, form.groups)
    dataset = service.store.get(Dataset, groups.dataset).model_copy(update={"settings": groups.settings})
    origin = origin_of(groups, settings=job_settings(dataset, "lofo", form.settings))
    await service.chores.run("selecting.check", kind="lofo", settings=origin["settings"])
    return await asyncio.to_thread(service.runner.submit, Job(**origin, kind="metrics", source=groups.id))


@router.post("/selections", status_code=201)
def choose_groups(form: ChoiceForm, service: Current) -> Selection:
    """Part three: a choice from metrics, at once. Without `k` or `threshold`, the groups that beat their noise."""
    metrics = service.store.get(Metrics, form.metrics)
    rule = form.model_dump(exclude={"metrics"})
    rule["metric"] = form.metric or metrics.settings.get("metric")
    details = asdict(ranking.choose_groups(ranking.Metrics.from_json(metrics.model_dump()), **rule))
    origin = origin_of(metrics, settings=metrics.settings | rule, notices=metrics.notices)
    selection = Selection(**origin, kind="lofo", metrics=metrics.id, selected=details.pop("selected"), details=details)
    service.store.put(selection)
    return selection


@router.post("/selections/{id}/model", status_code=202)
async def fit_on_selection(id: str, service: Current, form: ModelForm) -> Job:
    """A job that fits a model on the selected columns and aggregates, but for those that the dataset now leaves out."""
    selection = service.store.get(Selection, id)
    dataset = service.store.get(Dataset, selection.dataset)
    used = {name: value for name, value in selection.settings.items() if name in DATASET_OPTIONS}
    # Later corrections go first, unless they are for another target.
    settings = used | dataset.settings if dataset.settings.get("target") == used["target"] else used
    settings, columns = in_force(settings, used["target"]), [column.name for column in dataset.columns]
    # A date that the fit takes for the row's time must stay, or no rows would be out of time.
    if "time_column" not in settings and any(column.kind == "date" for column in dataset.columns):
        found = await service.chores.run("periods.own_time", **rows_of(selection, service.store))
        columns = [name for name in columns if name != found.result["column"] or name in selection.selected]
    settings = _only(settings, selection, columns)
    given = dict.fromkeys(dataset.settings) | settings
    given = {name: value for name, value in given.items() if name in METHOD_OPTIONS[form.kind]}
    name = form.name or f"Model from {selection.name}"
    job = {"dataset": dataset.id, "kind": form.kind, "settings": given, "history": selection.history, "name": name}
    return await start_job(JobForm.model_validate(job), service)


def _only(settings: Settings, selection: Selection, columns: list[str]) -> Settings:
    """The settings under which nothing but what was selected can enter a model."""
    roles = [value for name, value in settings.items() if name in ("target", "champion") or name.endswith("_column")]
    kept = {*selection.selected, *roles}
    others = [name for name in columns if name not in kept]
    exclude = [*settings.get("exclude", ()), *others, *(f"{history}.{EVERY}" for history in selection.history)]
    found = settings | {"exclude": list(dict.fromkeys(name for name in exclude if name not in roles))}
    found["places"] = [pair for pair in settings.get("places", ()) if not {*pair} & {*exclude}] or None
    found["text"] = [name for name in settings.get("text", ()) if name not in exclude] or None
    said = settings.get("dictionary", {})
    found["dictionary"] = {n: row for n, row in said.items() if n not in exclude or row.get("use") != "feature"} or None
    # A direction of 0 binds nothing. It names an aggregate, which the fit is then offered and need not take.
    found["monotone"] = {name: 0 for name in selection.selected if name not in columns} or None
    return found


def keep(router: APIRouter, path: str, kind: type[Record], bulk: set[str]) -> None:
    """Add the routes that list, show and delete these records. A list is without the fields in `bulk`."""

    def every(service: Current) -> list[Record]:
        return service.store.all(kind)

    def one(id: str, service: Current) -> Record:
        return service.store.get(kind, id)

    def delete(id: str, service: Current) -> None:
        with service.store.lock:
            service.runner.refuse_if_needed(record := service.store.get(kind, id))
            service.store.delete(record)

    many = list[kind]  # type: ignore[valid-type]
    router.get(f"/{path}", name=f"list_{path}", response_model=many, response_model_exclude={"__all__": bulk})(every)
    router.get(f"/{path}/{{id}}", name=f"get_{kind.noun}", response_model=kind)(one)
    router.delete(f"/{path}/{{id}}", name=f"delete_{kind.noun}", status_code=204)(delete)


for _path, _kind in (("groups", Groups), ("metrics", Metrics), ("selections", Selection)):
    keep(router, _path, _kind, {"details", "without", "masked", "groups"})
