"""Deadlines, endings and the sandbox, with real processes."""

import os
import signal
import socket
import sys
import threading

import psutil
import pytest
from tests.harness.processes import is_alive, until

from kernelfarm_agent.errors import Cancelled, JobError
from kernelfarm_agent.launcher import Command, Exit, Launcher
from kernelfarm_agent.sandbox import Sandbox


@pytest.fixture
def job(tmp_path):
    (tmp_path / "job").mkdir()
    return tmp_path / "job"


@pytest.fixture(params=[None, Sandbox()], ids=["plain", "sandboxed"])
def launcher(request, job):
    return Launcher(request.param, job)


def sh(launcher, script, timeout_s=60, **options):
    return launcher.run(Command(["sh", "-c", script], launcher.folder, timeout_s, **options))


def test_streams_stay_apart_and_the_status_is_true(launcher):
    ended = sh(launcher, r"printf 'a\377'; printf b >&2; exit 3")
    assert (ended.stdout, ended.stderr, ended.exit) == (b"a\xff", b"b", Exit(3))


def test_a_signal_is_not_mistaken_for_its_exit_status(launcher):
    assert sh(launcher, "exit 139").exit == Exit(139)
    with pytest.raises(JobError, match="k died of SIGSEGV"):
        sh(launcher, "kill -SEGV $$").exit.check("k", 1)


def test_arguments_pass_through_no_shell(launcher):
    word = "a b; $(touch x) '\"* 中文"
    assert (
        launcher.run(Command(["printf", "%s", word], launcher.folder, 60)).stdout == word.encode()
    )


@pytest.mark.parametrize("script", ["sleep 600", "yes", "exec >&- 2>&-; sleep 600"])
def test_the_deadline_stops_what_ignores_signals_floods_or_goes_quiet(launcher, script):
    ended = sh(launcher, f"trap '' TERM INT HUP; {script}", timeout_s=0.3)
    assert ended.exit == Exit(None, signal.SIGKILL, timed_out=True)


@pytest.mark.parametrize("ending", ["exit", "cancel"])
def test_nothing_is_left_running(launcher, job, ending):
    script = "sleep 600 & echo started; until [ -e go ]; do sleep 0.02; done"
    before = set(psutil.Process().children(recursive=True))
    events = launcher.stream(Command(["sh", "-c", script], job, 60))
    assert next(events).text.data == b"started\n"
    started = set(psutil.Process().children(recursive=True)) - before
    assert len(started) >= 2
    if ending == "exit":
        (job / "go").touch()
        assert not list(events)
    else:
        threading.Thread(target=launcher.cancelled.set).start()
        with pytest.raises(Cancelled):
            list(events)
    until(lambda: not any(map(is_alive, started)), "the children to end")


def test_scripts_get_numpy_and_no_token(launcher, monkeypatch):
    monkeypatch.setenv("KERNELFARM_TOKEN", "kf_secret")
    ended = sh(launcher, "python3 -c 'import numpy; print(numpy.ones(2).sum())'; env")
    assert ended.stdout.startswith(b"2.0\n") and b"kf_secret" not in ended.stdout


def test_a_commands_variables_reach_it_alone(launcher, job):
    (job / "libcap.so.2").write_text("bwrap would fail to load this")
    ended = sh(launcher, 'printf %s "$A"', env={"LD_LIBRARY_PATH": ".", "A": "$(x) 'y"})
    assert (ended.stdout, ended.exit.ok) == (b"$(x) 'y", True)


def test_the_sandbox_has_no_network(job):
    with socket.create_server(("127.0.0.1", 0)) as server:
        dial = f"import socket; socket.create_connection({server.getsockname()})"
        command = Command([sys.executable, "-c", dial], job, 60)
        assert Launcher(None, job).run(command).exit.ok
        assert b"ConnectionRefusedError" in Launcher(Sandbox(), job).run(command).stderr


def test_the_sandbox_shows_only_the_jobs_own_files_and_processes(job, tmp_path):
    cache = tmp_path / "cache"
    cache.mkdir()
    for path in (tmp_path / "other-job", cache / "token", cache / "object"):
        path.write_text(path.name)
    launcher = Launcher(Sandbox(hidden=(cache / "token",)), job)

    def works(script):
        return sh(launcher, script, readable=[cache]).exit.ok

    assert works("echo x > mine") and works("grep object ../cache/object")
    assert not works("cat ../other-job")
    assert not works("grep token ../cache/token")
    assert not works("echo x > ../cache/object")
    assert not works(f"touch {sys.prefix}/intruder")
    assert not works(f"kill -0 {os.getpid()}")


def test_links_and_pipes_cannot_lead_the_agent_astray(job, tmp_path):
    (tmp_path / "token").write_text("secret")
    script = "mkdir d; echo x > d/f; ln -s d/f fine; ln -s ../../token d/out; ln -s .. up; mkfifo p"
    (tmp_path / "cache").mkdir()
    script += "; ln -s ../cache shared"
    assert sh(Launcher(Sandbox(), job), script, readable=[tmp_path / "cache"]).exit.ok
    assert sorted(str(path.relative_to(job)) for path in job.rglob("*")) == ["d", "d/f", "fine"]


@pytest.mark.parametrize(
    ("limit", "script", "words"),
    [
        (
            {"memory_bytes": 64 << 20},
            "python3 -c 'import time; x = b\"x\" * 2**27; time.sleep(60)'",
            "64 MiB of memory",
        ),
        (
            {"memory_bytes": 64 << 20},
            "for d in /tmp /dev/shm; do head -c 40M /dev/zero > $d/x; done; sleep 60",
            "64 MiB of memory",
        ),
        (
            {"memory_bytes": 64 << 20},
            "exec 3>gone; rm gone; head -c 80M /dev/zero >&3; sleep 60",
            "64 MiB of memory",
        ),
        (
            {"disk_bytes": 4 << 20},
            "for n in 1 2 3; do head -c 2M /dev/zero > $n; done; sleep 60",
            "4 MiB of disk",
        ),
    ],
)
def test_limits(job, limit, script, words):
    with pytest.raises(JobError, match=words):
        sh(Launcher(Sandbox(**limit), job), script)


def test_processes_are_limited(job):
    launcher = Launcher(Sandbox(processes=16), job)
    script = "for n in $(seq 40); do sleep 60 & done; wait"
    if os.geteuid() == 0:
        with pytest.raises(JobError, match="16 processes"):
            sh(launcher, script)
    else:
        assert b"fork" in sh(launcher, script).stderr
