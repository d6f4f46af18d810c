import re

import pytest

from gridcomb import progress as module
from gridcomb.progress import Job, Progress
from tests.clusters.bench import until


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now = 1000.0

        def monotonic(self):
            return self.now

    monkeypatch.setattr(module, "time", one := Clock())
    return one


def test_the_time_left_follows_the_pace_so_far(clock):
    steps = [Job("fit", 10, str(k)) for k in range(4)]
    progress = Progress(steps)
    clock.now += 500  # waiting in a queue says nothing about the pace
    with progress.doing(steps[0]):
        clock.now += 30
    assert progress.status() == (0.25, " 25%  1 of 4 tasks in 08:50, about 01:30 left", [])


def test_one_long_task_counts_down_but_is_never_shown_as_done(clock):
    progress = Progress([step := Job("svm", 100)])
    progress.start(step)
    clock.now += 40
    assert progress.status()[1:] == (
        " 40%  0 of 1 tasks in 00:40, about 01:00 left",
        ["svm (00:40)"],
    )
    clock.now += 4000
    assert progress.status()[0] < 1


def test_the_oldest_running_tasks_are_named_and_the_rest_counted(clock):
    progress = Progress(steps := [Job(f"\x1b{k}", 0) for k in range(7)])
    for step in steps:
        progress.start(step)
    progress.abandon(steps[0])
    assert progress.status()[2] == [rf"\x1b{k} (00:00)" for k in range(1, 5)] + ["and 2 more"]


def test_a_log_gets_lines_while_no_task_ends(monkeypatch, capsys):
    assert module.LOG_SECONDS <= 30
    monkeypatch.setattr(module, "LOG_SECONDS", 0.01)
    lines, step = [], Job("svm", 100)
    with Progress([step]) as progress, progress.doing(step):
        until(lambda: lines.extend(capsys.readouterr().err.splitlines()) or len(lines) > 3)
    assert re.search(r"0 of 1 tasks in .*, about .* left; running: svm \(", lines[-1])
    assert "100%  1 of 1 tasks" in capsys.readouterr().err


def test_a_terminal_shows_labels_as_text(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    step = Job("[/bold] svm", 1)
    with Progress([step]) as progress, progress.doing(step):
        until(lambda: "[/bold] svm (" in capsys.readouterr().err)
