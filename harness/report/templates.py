"""The templates of every page. They escape whatever they are given."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.core.text import visible


def page_templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("harness.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(visible=visible, base64=base64)
    return templates


def base64(content: bytes) -> str:
    return b64encode(content).decode()
