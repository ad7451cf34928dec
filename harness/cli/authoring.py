"""`harness new` and `harness check`."""

from typing import Annotated

import typer

from harness.cli import options as o
from harness.cli.output import out


def new(
    kind: Annotated[str, typer.Argument(help="patcher, model, baseline or dataset.")],
    name: Annotated[str, typer.Argument(help="What the command line will call it.")],
    package: Annotated[
        bool, typer.Option("--package", help="An installable package, with a test.")
    ] = False,
) -> None:
    """Write a working plugin to start from."""
    from harness.commands.authoring.new import write_plugin

    path = write_plugin(kind, name, package=package)
    use = {"patcher": f"--patcher {name} --method lbp-svm", "dataset": f"--data {name}"}.get(
        kind, f"--method {name}"
    )
    first = [f"pip install -e ./{path}", f"pytest {path}"] if package else [f"harness check {path}"]
    load = "" if package else f"--plugin {path} "
    out.print(f"Wrote {path}. Next:")
    for command in (*first, f"harness run {load}{use} --repeats 1"):
        out.print(f"  {command}")


def check(
    target: Annotated[str, typer.Argument(metavar="PLUGIN_FILE|NAME")],
    plugin: o.Plugins = None,
) -> None:
    """Test a plugin against the contract that fair results depend on."""
    from harness.commands.authoring.checks import checks

    every, failed = checks(target, plugin or ()), 0
    for each in every:
        try:
            each.run()
        except AssertionError as error:
            failed += 1
            out.print(f"FAILED  {each}: {error}", style="red")
        else:
            out.print(f"ok      {each}: {each.rule.__doc__}")
    out.print(f"{len(every) - failed} of {len(every)} checks passed.")
    if failed:
        raise typer.Exit(1)
