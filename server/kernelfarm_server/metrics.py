"""Prometheus metrics. Those about jobs and devices are read from the database when scraped."""

from collections import Counter as Tally
from collections.abc import Iterator

import grpc
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from kernelfarm_protos import enums, pb
from kernelfarm_server.store import devices
from kernelfarm_server.store.database import Database
from kernelfarm_server.store.tables import attempts, blobs, jobs


class Metrics(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database
        self.registry = CollectorRegistry()
        self._requests = Counter(
            "kernelfarm_requests", "RPCs served", ["method", "code"], registry=self.registry
        )
        self._durations = Histogram(
            "kernelfarm_request_seconds", "How long RPCs lasted", ["method"], registry=self.registry
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def served(self, method: str, code: grpc.StatusCode, duration_s: float) -> None:
        name = method.rpartition("/")[2]
        self._requests.labels(name, code.name).inc()
        self._durations.labels(name).observe(duration_s)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._database.read() as tx:
            by_state = tx.execute(select(jobs.c.state, func.count()).group_by(jobs.c.state))
            job_counts = Tally({state: count for state, count in by_state})  # noqa: C416
            device_counts = Tally((d.kind, d.state) for d in devices.listing(tx))
            queued = jobs.c.state == pb.JOB_STATE_QUEUED
            oldest_s = tx.scalar(select(func.min(jobs.c.submitted_s)).where(queued)) or tx.now_s
            retries = tx.scalar(select(func.count()).where(attempts.c.number > 1)) or 0
            blob_bytes = float(tx.scalar(select(func.sum(blobs.c.size_bytes))) or 0)
        family = GaugeMetricFamily("kernelfarm_jobs", "Jobs kept", labels=["state"])
        for state in pb.JobState.values()[1:]:
            family.add_metric([enums.state_word(state)], job_counts[state])
        yield family
        family = GaugeMetricFamily("kernelfarm_devices", "Devices known", labels=["kind", "state"])
        for (kind, device_state), count in device_counts.items():
            family.add_metric([kind, enums.word(pb.DeviceState.DESCRIPTOR, device_state)], count)
        yield family
        yield GaugeMetricFamily(
            "kernelfarm_oldest_wait_seconds", "Age of the oldest queued job", tx.now_s - oldest_s
        )
        yield GaugeMetricFamily("kernelfarm_retries", "Retries among the jobs kept", retries)
        yield GaugeMetricFamily("kernelfarm_blob_bytes", "Size of the blobs kept", blob_bytes)
