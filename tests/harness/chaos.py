"""Jobs on a farm whose processes are killed, frozen and cut off, in a seeded order."""

import random
import signal
import threading
import time
from collections import Counter
from dataclasses import dataclass

import numpy as np
from sqlalchemy import func, select
from tests.harness.deployment import Deployment, wait_for_device
from tests.harness.processes import kill
from tests.harness.relay import Relay

import kernelfarm as kf
from kernelfarm_server.store import attempts, tables

LEASE_S = 3
FAULTS = (
    "kill agent",
    "freeze agent",
    "kill coordinator",
    "freeze coordinator",
    "drop connections",
)

_SOURCE = r"""
#include <stdio.h>
#include <unistd.h>
void echo(const int *x, int *y, int sleep_ms) {
  printf("job %d\n", *x);
  fflush(stdout);
  usleep(1000 * sleep_ms);
  *y = 3 * *x;
}
"""


@dataclass
class Outcome:
    faults: Counter
    retried: int = 0
    lost: int = 0
    """Jobs that did not end with their own right output."""
    finished_twice: int = 0
    broken_streams: int = 0
    """Jobs whose events, as followed live, differ from their log or have a gap."""


def run(folder, job_count, jobs_per_fault, seed):
    rng = random.Random(seed)
    echo = kf.Kernel({"echo.c": _SOURCE})
    # No limit on attempts is reached, so that every job has to succeed.
    serve = ["--lease", str(LEASE_S), "--attempts", "1000"]
    with Deployment(folder, serve) as deployment, Relay(deployment.port) as relay:
        farm_under_fire = _Farm(deployment, relay)
        farm = deployment.connect(address=relay.address)
        for name in farm_under_fire.agents:
            wait_for_device(farm, f"{name}/host")

        def submit(number, sleep_ms):
            call = echo(np.array([number], np.int32), kf.out(1, np.int32), sleep_ms)
            return farm.submit(call, "host", options=kf.Options(once=True))

        submit(0, 0).result(check=True)  # builds the kernel
        outcome, followed, deck = Outcome(Counter()), [], []
        for start in range(0, job_count, jobs_per_fault):
            deck = deck or rng.sample(FAULTS, len(FAULTS))
            fault = (deck.pop(), rng.choice(list(farm_under_fire.agents)), rng.uniform(0, 0.3))
            outcome.faults[fault[0]] += 1
            striker = threading.Thread(target=farm_under_fire.strike, args=fault)
            striker.start()
            numbers = range(start, min(start + jobs_per_fault, job_count))
            # The first for each agent is long, so that the fault finds it running.
            jobs = [submit(n, 800 if n < start + 2 else rng.choice([0, 0, 50])) for n in numbers]
            followed += [(job, list(job.events())) for job in jobs]
            striker.join()

        for number, (job, live) in enumerate(followed):
            stored = farm.job(job.id)
            events, result = list(stored.events()), stored.result()
            right = [out.tolist() for out in result.outputs] == [[3 * number]]
            outcome.lost += not (right and result.stdout == f"job {number}\n")
            outcome.retried += sum(event.kind == "assigned" for event in events) > 1
            outcome.broken_streams += live != events or events[-1].offset != len(events) - 1
            # From the table, since a stream stops at the first ending.
            count = select(func.count()).where(tables.events.c.job == job.id)
            with deployment.database.read() as tx:
                logged = tx.scalar(count)
            endings = sum(event.kind == "finished" for event in events)
            outcome.finished_twice += endings != 1 or logged != len(events)
        return outcome


class _Farm:
    def __init__(self, deployment, relay):
        self._deployment, self._relay = deployment, relay
        self._coordinator = deployment.start_coordinator()
        self.agents = {name: self._start(name) for name in ("one", "two")}

    def _start(self, name):
        return self._deployment.start_agent(name, address=self._relay.address)

    def _is_working(self, name):
        with self._deployment.database.read() as tx:
            return bool(attempts.live_on(tx, name))

    def strike(self, fault, name, delay_s):
        give_up_s = time.monotonic() + 5
        while not self._is_working(name) and time.monotonic() < give_up_s:
            time.sleep(0.01)
        time.sleep(delay_s)
        if fault == "kill agent":
            kill(self.agents[name])
            self.agents[name] = self._start(name)
        elif fault == "kill coordinator":
            kill(self._coordinator)
            self._coordinator = self._deployment.start_coordinator()
        elif fault == "drop connections":
            self._relay.drop()
        else:
            frozen = self.agents[name] if fault == "freeze agent" else self._coordinator
            frozen.send_signal(signal.SIGSTOP)
            time.sleep(LEASE_S + 0.5)
            frozen.send_signal(signal.SIGCONT)
