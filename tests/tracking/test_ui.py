"""`harness ui`, as a process and in a real browser."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from harness.analysis.summary import summarise
from harness.store.results import Store
from harness.tracking.server import free_port
from support.results import make_result, put_result

UI = [sys.executable, "-m", "harness", "ui"]


@contextmanager
def running_ui(port, stop):
    """Yields the link, then checks that the signal ends every process."""
    with subprocess.Popen([*UI, "--port", str(port)], stdout=subprocess.PIPE, text=True) as ui:
        try:
            link = ui.stdout.readline().strip()
            family = psutil.Process(ui.pid).children(recursive=True)
            assert 1 <= len(family) <= 2
            sockets = [s for p in family for s in p.net_connections() if s.status == "LISTEN"]
            assert {s.laddr.ip for s in sockets} == {"127.0.0.1"}
            yield link
        finally:
            ui.send_signal(stop)
    assert ui.returncode == 0
    assert not [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def test_a_busy_port_gives_way():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert free_port(port) > port


@pytest.mark.acceptance
def test_the_link_ranks_the_configurations_and_two_can_be_compared(workdir, page):
    from playwright.sync_api import expect

    stale = make_result("best", 0.2, code="old")
    results = [make_result(*pair) for pair in [("middle", 0.75), ("best", 0.95), ("worst", 0.5)]]
    for result in stale, *results:
        put_result(Store(), result)
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
    page.set_default_timeout(120_000)
    expect.set_options(timeout=120_000)

    with running_ui(0, signal.SIGTERM) as link:
        page.goto(link)
        names = page.get_by_role("link", name=re.compile(r"\| tiles \| toy"))
        expect(names).to_have_text([f"{m} | tiles | toy" for m in ("best", "middle", "worst")])
        for row, result in enumerate([results[1], results[0], results[2]]):
            cell = page.locator(f'[row-index="{row}"] [col-id="tags.`balanced_accuracy`"]')
            expect(cell).to_have_text(re.compile(r"^\d\.\d{4}$"))
            assert float(cell.inner_text()) == pytest.approx(
                summarise(result)["balanced_accuracy"], abs=5e-5
            )
        for row in 0, 1:
            page.locator(f'[row-index="{row}"] .ag-selection-checkbox').first.click()
        page.get_by_role("button", name="Compare", exact=True).click()
        expect(page.get_by_text("Comparing 2 Runs").first).to_be_visible()
        for method in "best", "middle":
            expect(page.get_by_text(f"{method} | tiles | toy").first).to_be_attached()


@pytest.mark.acceptance
def test_a_server_gets_only_a_link_and_ctrl_c_leaves_no_process(workdir):
    put_result(Store(), make_result("b", 0.8, repeats=1))
    with running_ui(0, signal.SIGINT) as link:
        server = link.partition("/#")[0]
        elsewhere = Path("elsewhere")
        put_result(Store(elsewhere / ".harness"), make_result("a", 0.8, repeats=1))
        secret = {"MLFLOW_TRACKING_URI": server.replace("//", "//ann:hunter2@")}
        said = subprocess.run(
            UI, cwd=elsewhere, env=os.environ | secret, capture_output=True, text=True, check=True
        )
    assert (said.stdout.strip(), said.stderr) == (link, "")
