"""Writing a working plugin to start from."""

import re
from pathlib import Path

from jinja2 import Environment, PackageLoader

from harness.core.component import Kind
from harness.core.errors import InputError, suggest
from harness.registry.registry import AXES, Registry


def write_plugin(kind: str, name: str, *, package: bool) -> Path:
    """Returns the file, or the package's folder."""
    kinds: dict[str, Kind] = {each: each for each in AXES}
    if kind not in kinds:
        raise InputError(f"There is no kind of plugin '{kind}'. {suggest(kind, kinds)}")
    if not re.fullmatch(r"[A-Za-z]([\w-]*[A-Za-z0-9])?", name, re.ASCII):
        raise InputError(
            f"'{name}' cannot be a name. Use letters, digits, - and _, as in my-{kind}."
        )
    if taken := Registry().entries.get((AXES[kinds[kind]], name.lower())):
        raise InputError(f"The name '{name}' is taken by {taken.source}. Choose another.")
    target = Path(name if package else f"{name}.py")
    if target.exists():
        raise InputError(f"{target} already exists. Choose another name, or remove it.")
    # Suffixed, so that a name such as `random` or `none` shadows no module and is no keyword.
    module = f"{name.lower().replace('-', '_')}_plugin"
    cls = "".join(word.capitalize() for word in re.split(r"[-_]", name)) + kind.capitalize()
    files = {target: f"{kind}.py"}
    if package:
        files = {
            target / "pyproject.toml": "pyproject.toml",
            target / "src" / module / "__init__.py": f"{kind}.py",
            target / "tests" / f"test_{module}.py": "test.py",
        }
    templates = Environment(loader=PackageLoader("harness.commands.authoring"))
    for path, template in files.items():
        text = templates.get_template(f"{template}.j2").render(
            kind=kind, name=name, cls=cls, module=module
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n", encoding="utf-8")
    return target
