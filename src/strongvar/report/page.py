"""A summary as one HTML page."""

from typing import Any

from jinja2 import Environment, PackageLoader


def render(summary: dict[str, Any]) -> str:
    templates = Environment(loader=PackageLoader("strongvar.report"), autoescape=True)
    return templates.get_template("report.html").render(summary)
