"""A sandbox that was set up ahead behaves like one that is started for its command."""

import os
import threading

import psutil
import pytest
from tests.harness.processes import is_alive, until

from kernelfarm_agent.cells import Cells
from kernelfarm_agent.launcher import Command, Exit
from kernelfarm_agent.sandbox import Sandbox


@pytest.fixture
def cells(tmp_path):
    made = Cells(tmp_path / "a b'中", Sandbox())
    yield made
    made.close()


def waiting_shells(cell):
    def shells():
        wanted = {"name": "sh", "cwd": str(cell.folder)}
        return [p for p in psutil.process_iter(list(wanted)) if p.info == wanted]

    return until(shells, "the sandbox to be set up")


@pytest.fixture
def cell(cells):
    asker = threading.Thread(target=cells.prepare)  # the sandbox must outlive this thread
    asker.start()
    asker.join()
    claimed = cells.claim()
    yield claimed
    claimed.close()


def run(cell, *argv, timeout_s=60, **options):
    command = Command(argv, cell.folder, timeout_s, reports_signals=True, **options)
    return cell.launcher(threading.Event()).run(command)


def test_it_runs_one_command_with_its_words_as_they_are(cell):
    shells, word = waiting_shells(cell), "a b; $(touch x) '\"* 中文\n\x81"
    script = 'printf %s "$1$A"; cat; touch /tmp/left; exit 3'
    ended = run(cell, "sh", "-c", script, "sh", word, env={"A": word})
    assert (ended.stdout, ended.exit) == (os.fsencode(2 * word), Exit(3))
    until(lambda: not any(map(is_alive, shells)), "the sandbox to be spent")
    assert run(cell, "ls", "/tmp/left").exit == Exit(2)


def test_it_sees_its_own_files_only_and_cannot_write_to_its_shelf(cell, cells):
    shelf, other = cell.launcher(threading.Event()).shelf, cells.claim()
    (shelf / "input").write_text("given")
    expected = cell.blobs.path(cell.blobs.add(b"expected"))
    script = 'cat "$1"; echo x > "$1"; cat "$1" "$2"; ls -d "$3"'
    ended = run(cell, "sh", "-c", script, "sh", shelf / "input", expected, other.folder)
    other.close()
    assert ended.stdout == b"givengiven"


def test_its_deadline_holds(cell):
    assert run(cell, "sleep", "600", timeout_s=0.2).exit.timed_out


def test_what_it_cannot_serve_gets_a_new_sandbox(cell, tmp_path):
    (shell,) = waiting_shells(cell)
    (tmp_path / "extra").write_text("x")
    assert run(cell, "cat", tmp_path / "extra", readable=[tmp_path / "extra"]).stdout == b"x"
    assert run(cell, "printf", "y" * 100_000).stdout == b"y" * 100_000
    assert is_alive(shell)


def test_closing_leaves_no_process_and_no_file(cells, cell):
    shells = waiting_shells(cell)
    cells.prepare()
    cell.close()
    cells.close()
    until(lambda: not any(map(is_alive, shells)), "the sandbox to end")
    assert not list(cell.folder.parents[1].iterdir())
