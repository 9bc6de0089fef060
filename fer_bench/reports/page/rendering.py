"""Filling the page's templates, in which all text is escaped."""

import gzip
import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined

from fer_bench.analysis.headlines import PIPELINES
from fer_bench.core.errors import printable
from fer_bench.reports.page import html_tables
from fer_bench.reports.tables import Section, cells

# What prose sets apart: one of our commands, or a figure with its interval.
_MARKED = re.compile(r"(`fer-bench [^`]*`|[+-]?\d+\.\d(?:%| points) \[[-+\d.]+, [-+\d.]+\])")


def page(**contents: Any) -> bytes:
    script = _asset("report.js")
    script_hash = _base64(sha256(script.encode()).digest())
    return _filled("report.html", style=_asset("report.css"), script=script, script_hash=script_hash, **contents)


def packed_tables(sections: list[Section]) -> str:
    """As HTML that stays compressed until the script shows it."""
    return _base64(gzip.compress(_filled("report_row.html", sections=sections), mtime=0))


def _filled(template: str, **contents: Any) -> bytes:
    return _environment().get_template(template).render(contents).encode(errors="backslashreplace")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(_asset), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"base64": _base64, "printable": printable, "split_at_marked": _MARKED.split}
    environment.globals |= {"cells": cells, "html_tables": html_tables, "PIPELINES": PIPELINES}
    return environment


def _asset(name: str) -> str:
    return (files("fer_bench.dashboards") / name).read_text(encoding="utf-8")


def _base64(content: bytes) -> str:
    return b64encode(content).decode()
