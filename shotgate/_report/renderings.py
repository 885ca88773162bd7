"""The file formats of a report."""

from collections.abc import Callable

from shotgate._report.html import render_html
from shotgate._report.junit import render_junit
from shotgate._report.markdown import render_markdown
from shotgate._report.model import Report
from shotgate._report.storage import render_json

RENDERINGS: dict[str, Callable[[Report], bytes]] = {
    "json": render_json,
    "junit": render_junit,
    "markdown": lambda report: render_markdown(report).encode(),
    "html": lambda report: render_html(report).encode(),
}


def why_failed(error: Exception) -> str:
    """A sentence on why a rendering couldn't be made or delivered."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}."
    return f"Shotgate itself failed: {repr(error)[:300]}."
