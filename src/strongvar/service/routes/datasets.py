"""Uploaded tables: how their columns were understood, corrections to that, and further rows."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request

from strongvar.parameters.table import (
    INPUT,
)
from strongvar.service import uploads
from strongvar.service.options import settled
from strongvar.service.products import source, sources
from strongvar.service.records import Dataset, ModelVersion, Part, Settings
from strongvar.service.state import Current, Service

router = APIRouter(prefix="/datasets", tags=["datasets"])


@router.post("", status_code=201, openapi_extra=uploads.OPENAPI)
async def upload_dataset(request: Request, service: Current) -> Dataset:
    """Takes CSV, TSV, Parquet, Excel, JSON Lines, SQLite and DuckDB files, and says how each column was understood."""
    with service.store.scratch() as folder:
        part = await uploads.receive_part(request, folder)
        dataset = await _described(service, Dataset(name=part.name, parts=[part], rows=0), [source(part, folder)])
        await asyncio.to_thread(service.store.put, dataset, folders={part.id: folder})
    return dataset


@router.get("", response_model_exclude={"__all__": {"columns"}})
async def list_datasets(service: Current) -> list[Dataset]:
    """Without their columns."""
    return service.store.all(Dataset)


@router.get("/{id}")
async def get_dataset(id: str, service: Current) -> Dataset:
    return service.store.get(Dataset, id)


@router.patch("/{id}")
async def correct_dataset(id: str, settings: Annotated[Settings, Body()], service: Current) -> Dataset:
    """Set `target`, `categorical`, `numeric`, `exclude`, `special` and the like, or unset them with null."""
    async with service.editing(id):
        dataset = service.store.get(Dataset, id)
        changed = dataset.model_copy(update={"settings": settled(dataset, settings, INPUT)})
        changed = await _described(service, changed, sources(service.store, dataset))
        await asyncio.to_thread(service.store.put, changed)
    return changed


@router.post("/{id}/rows", openapi_extra=uploads.OPENAPI)
async def append_rows(id: str, request: Request, service: Current) -> Dataset:
    """Add labelled rows, in any format. They are refused whole unless they suit its columns and its models."""
    store = service.store
    store.get(Dataset, id)
    with store.scratch() as folder:
        part = await uploads.receive_part(request, folder)
        async with service.editing(id):
            dataset = store.get(Dataset, id)
            models = [model for model in store.all(ModelVersion) if model.dataset == id]
            uses = [{"settings": m.settings, "outcome": m.outcome.model_dump()} for m in models]
            if dataset.outcome:
                uses.append({"settings": dataset.settings, "outcome": dataset.outcome.model_dump()})
            files = [*sources(store, dataset), source(part, folder)]
            longer = await _described(
                service, dataset.model_copy(update={"parts": [*dataset.parts, part]}), files, uses
            )
            await asyncio.to_thread(store.put, longer, folders={part.id: folder})
    return longer


@router.delete("/{id}", status_code=204)
async def delete_dataset(id: str, service: Current) -> None:
    """Removes its files. Models that were fitted on it keep serving."""

    def delete() -> None:
        with service.store.lock:
            dataset = service.store.get(Dataset, id)
            service.runner.refuse_if_needed(dataset)
            service.store.delete(dataset)

    async with service.editing(id):
        await asyncio.to_thread(delete)


async def _described(service: Service, dataset: Dataset, files: list[Any], uses: list[Any] | None = None) -> Dataset:
    limit = service.config.max_unpacked
    reply = await service.chores.run("tables.describe", files=files, settings=dataset.settings, limit=limit, uses=uses)
    found = reply.result
    counts = found.pop("part_rows")
    parts = [Part(**part.model_dump() | {"rows": rows}) for part, rows in zip(dataset.parts, counts, strict=True)]
    notices = [*reply.notices, *found["notices"]]
    return Dataset(**dataset.model_dump() | found | {"parts": parts, "rows": sum(counts), "notices": notices})
