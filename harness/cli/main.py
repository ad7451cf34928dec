"""The `harness` command. Each subcommand imports what it needs only when it runs."""

import errno
import signal
import sys

import typer

from harness.cli import (
    audit,
    authoring,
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
from harness.errors import InputError

app = typer.Typer(
    help="Compare CNNs with handcrafted baselines in image forensics. Start with: harness run",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (run.run, results.results, compare.compare, report.report, ui.ui):
    app.command()(command)
for command in (inspect.inspect, audit.audit, train.train, train.predict):
    app.command()(command)
app.command("list")(list_components)
for command in (authoring.new, authoring.check, simulate.simulate, schema.schema, cache.cache):
    app.command()(command)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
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
