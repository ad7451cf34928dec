"""The `harness` command. Each subcommand imports what it needs only when it runs."""

import errno
import signal
import sys
import warnings
from collections.abc import Callable

import typer

from harness.cli import (
    audit,
    authoring,
    bundle,
    cache,
    compare,
    inspect,
    report,
    results,
    run,
    schema,
    simulate,
    train,
    ui,
)
from harness.cli.list import list_components
from harness.cli.output import err
from harness.core.errors import InputError

app = typer.Typer(
    help="Compare CNNs with handcrafted baselines in image forensics. Start with: harness run",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
COMMANDS: dict[str, Callable[..., None]] = {
    "run": run.run,
    "results": results.results,
    "compare": compare.compare,
    "report": report.report,
    "ui": ui.ui,
    "inspect": inspect.inspect,
    "audit": audit.audit,
    "train": train.train,
    "predict": train.predict,
    "match": train.match,
    "bundle": bundle.bundle,
    "list": list_components,
    "new": authoring.new,
    "check": authoring.check,
    "simulate": simulate.simulate,
    "schema": schema.schema,
    "cache": cache.cache,
}
for name, command in COMMANDS.items():
    app.command(name)(command)


def main() -> None:
    # SIGINT too, which a shell's background job inherits as ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app()
    except InputError as error:
        err.print(f"Error: {error}", soft_wrap=True)
        sys.exit(2)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = " Make room (see `harness cache`)." if full else ""
        err.print(f"Error: {error}.{remedy} Finished folds are kept.", soft_wrap=True)
        sys.exit(1)
