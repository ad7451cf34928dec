"""The contract checks that apply to a plugin, for `harness check` and for pytest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.commands.authoring import data_checks, method_checks
from harness.commands.authoring.rule import CheckFailed
from harness.core.component import Component
from harness.core.errors import InputError
from harness.core.method import Method
from harness.planning.grid.spec import ComponentSpec, component_specs, label_of, name_of
from harness.registry.registry import AXES, Registry

_RULES = {
    "dataset": data_checks.DATASET_CHECKS,
    "patcher": data_checks.PATCHER_CHECKS,
    "method": method_checks.CHECKS,
}


@dataclass(frozen=True)
class Check:
    """One rule of the contract, for one component."""

    component: Component
    rule: Callable[..., None]
    in_colour: bool = False

    def __str__(self) -> str:
        name = f"{label_of(self.component)} {self.rule.__name__}"
        return f"{name} in colour" if self.in_colour else name

    def run(self) -> None:
        """Raise an `AssertionError` that says how to fix it, unless the rule holds."""
        try:
            if self.in_colour:
                self.rule(self.component, channels=3)
            else:
                self.rule(self.component)
        except CheckFailed:
            raise
        except Exception as error:
            raise CheckFailed(f"It raised {type(error).__name__}: {error}") from error


def checks(
    target: str | Path | Component | type[Component], plugins: Sequence[Path] = ()
) -> list[Check]:
    """For every component and variant in a plugin file, or for one by name, class or instance."""
    components = [target] if isinstance(target, Component) else _components(target, plugins)
    found = []
    for each in components:
        rules = _RULES[AXES[each.kind]]
        found += [Check(each, rule) for rule in rules]
        if isinstance(each, Method) and each.uses_colour:
            found += [Check(each, rule, in_colour=True) for rule in rules]
    return found


def _components(target: str | Path | type[Component], plugins: Sequence[Path]) -> list[Component]:
    if isinstance(target, type):
        classes = [target]
    elif str(target).endswith(".py"):
        registry = Registry([*plugins, Path(target)])
        for broken in registry.broken:
            if broken.source == str(Path(target)):
                raise InputError(str(broken))
        classes = [e.cls for e in registry.entries.values() if e.source == str(Path(target))]
        if not classes:
            raise InputError(f"The hooks in {target} return no component.")
    else:
        registry, name = Registry(plugins), name_of(str(target))
        found = registry.named(name)
        if name != target:  # It has parameters, which replace the variants.
            specs = (s for e in found for s in component_specs(str(target), AXES[e.kind], registry))
            return [spec.build() for spec in specs]
        classes = [entry.cls for entry in found]
    return [ComponentSpec(cls, variant).build() for cls in classes for variant in cls.variants]
