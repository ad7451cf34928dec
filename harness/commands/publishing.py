"""Bringing the report and MLflow up to date with the stored results."""

from pathlib import Path

from rich.console import Console

from harness.core.digest import short
from harness.core.records import Result
from harness.data.image_index import FOLDER as INDEXES
from harness.store.results import Store
from harness.tracking.mirror import Mirror

REPORT = Path("harness-report.html")


def publish_report(
    results: list[Result], store: Store, mirror: Mirror, *, figures: bool = True
) -> None:
    """Write it, unless the file already shows exactly these results."""
    stamp = store.home / "report"
    shown = [
        [r.setup.model_dump_json(), r.status, r.audit and r.audit.rows]
        + [fold.finished for fold in r.folds]
        + [failure.finished for failure in r.failures]
        for r in results
    ]
    # An upgrade or an edit may change the statistics, the metrics or the page.
    package = Path(__file__).parents[1]
    code = [path.stat().st_mtime_ns for path in sorted(package.rglob("*.py"))]
    # The pictures of mistakes come through these.
    code += [path.stat().st_mtime_ns for path in sorted(store.home.glob(f"{INDEXES}/*"))]

    def state() -> bytes:
        return short(shown, code, figures, REPORT.exists() and REPORT.read_bytes()).encode()

    if stamp.exists() and stamp.read_bytes() == state():
        return
    from harness.report.page import write_report

    write_report(results, REPORT, store, figures=figures)
    mirror.attach(REPORT, [result.setup.key for result in results])
    stamp.write_bytes(state())


def deliver(mirror: Mirror, console: Console) -> None:
    with console.status("Logging to MLflow"):
        if behind := mirror.close():
            console.print(behind, style="yellow")
