"""The order of the folds, the estimates, and runs under a budget."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.commands.resources import Resources
from harness.planning import estimates
from harness.planning.grid.budget import budget_seconds
from harness.planning.grid.request import Request
from harness.planning.planner import Planner
from harness.planning.schedule import Schedule
from harness.store.results import Store
from support.results import make_result
from support.runs import DEBUG, command, fits, mlflow_runs, rows, write_images

RUN = ("run", "--plugin", DEBUG, "--data", "scans", "--patcher", "tiles:size=64,cap=2")


class Priced(harness.Method):
    name = "priced"
    seconds: float = 10

    def cost(self, workload):
        return harness.Cost(self.seconds, 0)

    def fit(self, train, context):
        return {}

    def score(self, fitted, samples, context):
        return np.zeros((len(samples), 2))


class Dear(Priced):
    name = "dear"
    seconds: float = 100


@pytest.fixture
def schedule_of(workdir):
    store = Store()
    with Resources().local_pool(store) as pool:

        def make(*methods, patcher="tiles:size=32,cap=2"):
            request = Request(None, [write_images("scans")], [patcher], methods, folds=2, repeats=2)
            return Schedule(Planner(request, store, pool).plan().configurations, store, pool)

        yield make


def named(fold):
    return fold and (fold[0].setup.method.label, fold[1].repeat)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("30m", 1800), (" 20 MIN ", 1200), ("1h30m", 5400), ("1.5 hours", 5400)],
)
def test_a_budget_is_read_as_people_write_it(text, seconds):
    assert budget_seconds(text) == seconds


@pytest.mark.parametrize("text", ["30", "0m", "-5m", "500ms", "1,5h", "1:30", "2 months"])
def test_an_unclear_budget_is_refused(workdir, text):
    done = command("run", f"--budget={text}")
    assert (done.code, "such as 90s, 30m" in done.err) == (2, True)


def test_every_method_has_a_repeat_before_any_variant_and_cheap_ones_go_first(schedule_of):
    order = schedule_of(Dear, Priced(seconds=1), Priced).in_order()
    assert [named(fold) for fold in order][::2] == [
        ("priced", 1), ("dear", 1), ("priced:seconds=1.0", 1),
        ("priced:seconds=1.0", 2), ("priced", 2), ("dear", 2),
    ]  # fmt: skip


def test_a_race_starts_nothing_that_is_behind_or_cannot_end_in_time(schedule_of):
    schedule = schedule_of(Priced, Dear, Dear(seconds=1e6))
    schedule.behind = {schedule.configurations[0].setup.key}
    started = []
    for fold in iter(schedule.race(time.monotonic() + 1e4).__next__, None):
        started.append(named(fold))
        schedule.ended(*fold)
    assert started == [("priced", 1)] * 2 + [("dear", 1)] * 2 + [("dear", 2)] * 2


def test_measured_folds_correct_the_estimates_of_their_method(schedule_of):
    schedule = schedule_of(Priced, Priced(seconds=20), Dear)
    measured, variant, other = schedule.configurations
    before = schedule.estimates.fold(other)
    fold = replace(make_result("a", 1).folds[0], fit_seconds=49, score_seconds=1)
    schedule.estimates.learn(measured, [replace(fold, fit_seconds=500), fold])
    found = [schedule.estimates.fold(each) for each in (measured, variant, other)]
    assert found == pytest.approx([50, 100, before], abs=0.1)


def overpriced_network():
    class Overpriced(harness.Model):
        name = "overpriced"

        def build(self, slots, height, width, classes):
            from torch import nn

            return nn.Sequential(nn.Flatten(), nn.Linear(height * width, classes))

        def cost(self, workload):
            return harness.Cost(1e6, 0)

    return Overpriced


def test_a_network_is_timed_and_not_taken_at_its_word(schedule_of):
    schedule = schedule_of(overpriced_network())
    [network] = schedule.configurations
    assert schedule.estimates.fold(network) > 1e5
    schedule.estimates.time_networks(schedule.remaining())
    # The timed fit is stopped at this limit, so no machine could measure more.
    assert schedule.estimates.fold(network) < estimates.TIMING_TIMEOUT * 15


def test_one_network_under_two_names_is_trained_once(schedule_of):
    both = ("age-cnn:branches=multi", "age-cnn:branches=single")
    assert len(schedule_of(*both).configurations) == 1
    assert len(schedule_of(*both, patcher="crop-five:size=32").configurations) == 2


def test_a_race_stops_what_is_behind_and_a_plain_run_finishes_it(workdir):
    write_images("scans", groups=20)
    words = (*RUN, "--method", "debug", "--method", "majority", "--repeats", 3, "--jobs", 1)
    assert command(*words, "--budget", "1h").code == 0
    found = {row["method"]: (row["status"], row["folds_done"]) for row in rows("results")}
    assert found == {"debug": ("complete", 15), "majority": ("stopped early", 5)}
    assert len(mlflow_runs()) == 22
    assert command(*words).code == 0
    assert [row["status"] for row in rows("results")] == ["complete"] * 2
    assert len(fits()) == 15


def test_a_budget_ends_a_fold_that_outlasts_it_and_lists_what_was_not_reached(workdir):
    write_images("scans")
    Path("grid.yaml").write_text("budget: 5s\nblocks: [{methods: 'debug:seconds=600'}]")
    done = command(*RUN, "--grid", "grid.yaml")
    assert done.code == 0, done.err
    assert "not reached" in done.out.lower()
    assert "give a larger --budget" in done.err
    [row] = rows("results")
    assert (row["status"], row["folds_failed"]) == ("not reached", 0)
