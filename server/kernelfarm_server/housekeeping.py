"""The coordinator's background threads: one for deadlines, one for retention."""

import threading

from kernelfarm_protos.logs import get_logger
from kernelfarm_server import retention
from kernelfarm_server.blobs.intake import Intake
from kernelfarm_server.store import deadlines, wakeups
from kernelfarm_server.store.database import Database

log = get_logger("housekeeping")

_COLLECT_EVERY_S = 3600.0


class Housekeeping:
    def __init__(self, database: Database, intake: Intake) -> None:
        self._database = database
        self._intake = intake
        self._stop = threading.Event()
        self._threads = [
            threading.Thread(target=work, name=work.__name__, daemon=True)
            for work in (self._keep_deadlines, self._collect)
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._database.wakeups.publish([wakeups.TIMERS])
        for thread in self._threads:
            thread.join(timeout=5)

    def _keep_deadlines(self) -> None:
        database, lease_s = self._database, self._database.settings.lease_s
        due_s = None  # None after a time in which no agent could have renewed its lease
        with database.wakeups.subscribe(wakeups.TIMERS) as timers:
            while not self._stop.is_set():
                try:
                    if due_s is None or database.clock() > due_s + lease_s / 4:
                        with database.write() as tx:
                            deadlines.extend_leases(tx)
                    with database.read() as tx:
                        earliest_s = deadlines.earliest_s(tx)
                    if earliest_s is not None and earliest_s <= tx.now_s:
                        with database.write() as tx:
                            deadlines.expire(tx)
                        due_s = tx.now_s
                        continue
                except Exception:
                    log.exception("cannot check deadlines")
                    due_s = None
                    self._stop.wait(1)
                    continue
                if earliest_s is None:
                    due_s = float("inf")
                    timers.wait()
                else:
                    # Waking within half a lease is what reveals that this process was frozen.
                    due_s = min(earliest_s, tx.now_s + lease_s / 2)
                    timers.wait(due_s - tx.now_s)

    def _collect(self) -> None:
        wait_s = 60.0
        while not self._stop.wait(wait_s):
            wait_s = _COLLECT_EVERY_S
            try:
                retention.collect(self._database, self._intake)
            except Exception:
                log.exception("cannot collect")
