"""The task behind each kind of job, and the records that its result becomes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from strongvar.service.records import (
    Dataset,
    Derived,
    Groups,
    HistoryTerms,
    Job,
    Metrics,
    ModelVersion,
    Part,
    Selection,
)
from strongvar.service.store import Store
from strongvar.service.workers import Reply


def source(part: Part, folder: Path) -> dict[str, Any]:
    """What a worker needs to read one file."""
    return {"path": str(folder / part.file), "name": part.name, "reading": part.reading}


def sources(store: Store, dataset: Dataset, parts: int | None = None) -> list[dict[str, Any]]:
    return [source(part, store.folder(part.id)) for part in dataset.parts[:parts]]


def histories(store: Store, given: Mapping[str, HistoryTerms]) -> dict[str, dict[str, Any]]:
    """What a worker needs to read them, as they are now."""
    return {
        name: terms.model_dump(exclude={"dataset"}) | {"files": sources(store, store.get(Dataset, terms.dataset))}
        for name, terms in given.items()
    }


def rows_of(record: Derived, store: Store) -> dict[str, Any]:
    """What a worker needs to read the rows that it is made from."""
    dataset = store.get(Dataset, record.dataset)
    history = histories(store, _events_read(record, store))
    history |= {name: history.get(name, {}) | {"ready_made": True} for name in _ready_made(record, store)}
    return {"files": sources(store, dataset, record.parts), "settings": record.settings, "history": history}


def datasets_of(job: Job, store: Store) -> list[str]:
    """Those that it cannot run without."""
    return [job.dataset, *(terms.dataset for terms in _events_read(job, store).values())]


def _ready_made(record: Derived, store: Store) -> list[str]:
    """The histories whose aggregates a model finds in the rows. A fit looks for its own."""
    fits = not (isinstance(record, Job) and record.source)
    return [] if fits else [name for name in store.get(Dataset, record.dataset).ready_made if name in record.history]


def _events_read(record: Derived, store: Store) -> dict[str, HistoryTerms]:
    """Where the rows have their aggregates, only validation rows need the events."""
    validated = isinstance(record, Job) and store.find(Dataset, record.validation)
    return {
        name: terms for name, terms in record.history.items() if validated or name not in _ready_made(record, store)
    }


def model_rows(job: Job, store: Store) -> dict[str, Any]:
    """The same for a job that makes a model: with any validation rows that still exist, and any model to start from."""
    validation = store.find(Dataset, job.validation)
    rows = rows_of(job, store) | {"validation": validation and sources(store, validation, job.validation_parts)}
    return rows | {"folder": store.folder(job.source)} if job.source else rows


def task_of(job: Job, store: Store, out: Path) -> tuple[str, dict[str, Any]]:
    if job.kind in ("fit", "scorecard"):
        return "fitting.fit", model_rows(job, store) | {"kind": job.kind, "out": out}
    if job.kind in ("refit", "edit"):
        return "fitting.revise", model_rows(job, store) | {"changes": job.changes, "out": out}
    if job.kind == "metrics":
        return "selecting.measure", rows_of(job, store) | {"groups": store.get(Groups, job.source or "").groups}
    return f"selecting.{job.kind}", rows_of(job, store)


def products(job: Job, reply: Reply, store: Store) -> list[Derived]:
    """The last one owns the files that the task wrote."""
    origin = origin_of(job)
    result = reply.result | {"notices": list(dict.fromkeys([*reply.result.get("notices", ()), *reply.notices]))}
    if job.kind in ("fit", "scorecard"):
        model = ModelVersion(**origin, **result, kind=job.kind, family="")
        return [model.model_copy(update={"family": model.id})]
    if job.kind in ("refit", "edit"):
        parent = store.get(ModelVersion, job.source or "")
        if job.changes.keys() <= {"cutoff", "wording"} and job.changes:  # Its tables are still of the parent's rows.
            origin = origin_of(parent)
            result |= {"rows": parent.rows}
        origin["name"] = parent.name  # It may have been renamed meanwhile.
        if later := [str(other.version) for other in family_of(parent, store) if other.version > parent.version]:
            lacks = f"so it lacks the changes of version {', '.join(later)}"
            result["notices"].insert(0, f"this was made from version {parent.version}, {lacks}")
        origin |= {"family": parent.family, "parent": parent.id, "version": _next(store, parent)}
        return [ModelVersion(**origin, **result, kind=parent.kind)]
    if job.kind == "blanket":
        return [Selection(**origin, **result, kind="blanket")]
    if job.kind == "metrics":
        return [Metrics(**origin, **result, source=job.source or "")]
    groups = Groups(**origin, **result)
    metrics = Metrics(**origin, **result, source=groups.id)
    return [groups, metrics, Selection(**origin, **result, kind="lofo", metrics=metrics.id)]


def origin_of(record: Derived, **changes: Any) -> dict[str, Any]:
    """The fields that a record passes on to one that is made from it."""
    passed_on = {"name", "dataset", "parts", "settings", "history", "validation", "validation_parts"}
    return record.model_dump(include=passed_on) | changes


def family_of(model: ModelVersion, store: Store) -> list[ModelVersion]:
    """Its versions, the oldest first."""
    return [other for other in store.all(ModelVersion) if other.family == model.family]


def _next(store: Store, parent: ModelVersion) -> int:
    return 1 + max(max(model.version, model.deleted_version) for model in family_of(parent, store))
