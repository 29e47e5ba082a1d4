"""Filling a report's template."""

import base64
from typing import Any

import jinja2


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def render(template: str, **values: Any) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("service.measure.reports", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["percent"] = percent
    return environment.get_template(template).render(**values).encode(errors="replace")
