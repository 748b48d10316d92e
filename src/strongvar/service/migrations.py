"""Bringing the records of an older store up to date. Format 2 added jobs that edit, and changed no record."""

from typing import Any

from strongvar.jobs.exporting import formats_for


def to_format_3(models: list[dict[str, Any]], jobs: list[dict[str, Any]]) -> None:
    """A version names its parent. Only its job knew that, and may have been deleted."""
    sources = {job["result"].get("model"): job["source"] for job in jobs}
    for model in models:
        only_choice = model["family"] if model["version"] == 2 else None
        model["parent"] = sources.get(model["id"], only_choice)
        model["exports"] = formats_for(model["includes"])  # Format 1 listed fewer.
