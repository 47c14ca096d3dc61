"""Where a progress bar is drawn."""

import io
import os
import subprocess
import sys
import time

import pytest

from pwl_export.train.search import progress

# It outlasts the bar's delay, and uses all that the trainers use.
WORK = """
import runpy, sys, time
with runpy.run_path(sys.argv[1])["progress_bar"]("Training", 1, sys.argv[2] == "True") as bar:
    time.sleep(0.6)
    bar.set_postfix_str("trying", refresh=False)
    bar.update(0.5 - bar.n)
print("done", file=sys.stderr)
"""


def work(stderr, shown=True):
    return subprocess.run([sys.executable, "-c", WORK, progress.__file__, str(shown)], stderr=stderr, check=True)


@pytest.mark.parametrize("shown", [True, False])
def test_a_terminal_shows_a_bar_if_asked(shown):
    termios = pytest.importorskip("termios")
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    work(terminal, shown)
    seen = b""
    while b"done" not in seen:
        seen += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert (b"Training:  50%|" in seen) == shown


def test_a_pipe_and_a_log_get_no_bar(tmp_path):
    assert work(subprocess.PIPE).stderr.strip() == b"done"
    with (tmp_path / "log").open("wb") as log:
        work(log)
    assert (tmp_path / "log").read_bytes().strip() == b"done"


def test_a_bar_is_off_however_long_the_work_takes(monkeypatch):
    for stream in (io.StringIO(), None):
        monkeypatch.setattr(sys, "stderr", stream)
        assert progress.progress_bar("Training", 1, True).disable


@pytest.mark.parametrize("shown", [True, False])
def test_a_notebook_shows_a_bar_if_asked(monkeypatch, shown):
    cell = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})()
    monkeypatch.setattr(sys, "stderr", cell)
    with progress.progress_bar("Training", 1, shown) as bar:
        time.sleep(0.6)
        bar.update(0.5)
    assert ("Training:  50%|" in cell.getvalue()) == shown
