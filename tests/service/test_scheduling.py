"""Who runs where, and when. Every test runs on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy.exc import IntegrityError
from tests.harness.store import Store, spec

from kernelfarm_protos import pb
from kernelfarm_server.refusal import Refused
from kernelfarm_server.store import jobs, tables, tokens


def test_a_device_runs_one_job_at_a_time_in_order(store):
    agent = store.agent()
    first, second, third = (store.submit() for _ in range(3))
    assert [store.state(id) for id in (first, second)] == ["running", "queued"]
    assert [agent.finish() for _ in range(3)] == [first, second, third]
    assert store.kinds(third) == ["queued", "assigned", "finished"]


def test_the_database_itself_refuses_a_second_live_attempt_on_a_device(store):
    store.agent()
    store.submit()
    row = {"job": "x", "number": 1, "owner": "a", "device": "rack/p0", "agent": "rack"}
    row |= {"session": "s", "sequence": 0, "started_s": 0}
    with pytest.raises(IntegrityError), store.database.write() as tx:
        tx.execute(tables.attempts.insert(), row)


@pytest.mark.parametrize(
    ("selector", "device"),
    [
        ("phone,model=Pixel 8", "new/p0"),
        (" phone , model = Pixel 8 ", "new/p0"),
        ("phone,abis=armeabi-v7a", "old/p1"),
        ("old/p1", "old/p1"),
        ("p1", "old/p1"),
        ("tablet|phone,model=Pixel 8|p1", "new/p0"),
    ],
)
def test_selectors(store, selector, device):
    store.agent("new", ["p0"], model="Pixel 8", abis="arm64-v8a")
    store.agent("old", ["p1"], model="OnePlus 6", abis="arm64-v8a,armeabi-v7a")
    assert store.info(store.submit(selector)).device == device


def test_a_misspelt_selector_fails_at_once_and_lists_the_devices(store):
    store.agent(model="Pixel 8")
    error = store.info(store.submit("phone,model=Pixle 8")).error
    assert error.kind == pb.ERROR_KIND_NO_DEVICE
    assert "rack/p0 (phone, model=Pixel 8)" in error.message


def test_a_waiting_job_has_a_reason_and_a_place(store):
    agent = store.agent(phones=["p0", "p1"])
    agent.state.devices[1].MergeFrom(
        pb.Device(state=pb.DEVICE_STATE_OFFLINE, reason="unauthorised")
    )
    agent.heartbeat()
    _, normal, urgent = store.submit(), store.submit(), store.submit(priority=1)
    reason = "rack/p0 is busy; rack/p1 is offline (unauthorised)"
    assert (store.info(normal).position, store.info(normal).reason) == (2, reason)
    assert store.info(urgent).position == 1
    assert store.events(normal)[0].queued.reason == reason


def test_a_job_waits_for_an_unplugged_phone(store):
    agent = store.agent()
    phone = agent.state.devices.pop()
    agent.heartbeat()
    job = store.submit()
    assert "offline" in store.info(job).reason and store.events(job)[0].queued.stalled
    agent.state.devices.append(phone)
    agent.heartbeat()
    assert store.state(job) == "running"


def test_a_job_does_not_wait_for_a_device_that_cannot_come(store):
    agent = store.agent()
    missing = pb.Device(state=pb.DEVICE_STATE_OFFLINE, reason="install qemu-user", unusable=True)
    agent.state.devices[0].MergeFrom(missing)
    agent.heartbeat()
    assert store.info(store.submit()).error.message == "rack/p0 is offline (install qemu-user)"


def test_priority_goes_before_age(store):
    agent = store.agent()
    order = [store.submit(priority=priority) for priority in (0, -1, 0, 5)]
    assert [agent.finish() for _ in order] == [order[0], order[3], order[2], order[1]]


def test_a_flood_from_one_token_does_not_starve_another(store):
    for name in "ab":
        store.write(tokens.create, name, "client")
    agent = store.agent()
    for owner in "a" * 20 + "b" * 3:
        store.submit(owner=owner)
    assert "".join(store.info(agent.finish()).owner for _ in range(7)) == "abababa"


def test_shares_are_of_time_and_not_of_jobs(store):
    for name in "ab":
        store.write(tokens.create, name, "client")
    agent = store.agent()
    for owner in "aa" + "b" * 6:
        store.submit(owner=owner)
    owners = ""
    for _ in range(6):
        store.advance(3.5 if store.info(agent.running()[0].job).owner == "a" else 1, [agent])
        owners += store.info(agent.finish()).owner
    assert owners == "abbbba"


def test_a_drained_device_finishes_its_job_and_takes_no_other(store):
    agent = store.agent()
    running, waiting = store.submit(), store.submit()
    store.update("rack/p0", drained=True)
    assert agent.finish() == running
    store.agent()  # a restart does not undo it
    assert store.info(waiting).reason == "rack/p0 is drained"
    store.update("rack/p0", drained=False)
    assert store.state(waiting) == "running"


def test_a_reserved_device_takes_only_its_tokens_jobs(store):
    store.write(tokens.create, "b", "client")
    agent = store.agent()
    store.update("rack/p0", reserved_for="b")
    others, own = store.submit(owner="a"), store.submit(owner="b")
    assert agent.finish() == own
    assert store.info(others).reason == "rack/p0 is reserved for b"
    store.update("rack/p0", reserved_for="")
    assert store.state(others) == "running"
    with pytest.raises(Refused, match="no token named nobody"):
        store.update("rack/p0", reserved_for="nobody")


def test_forgetting_a_device_fails_the_jobs_that_only_it_could_run(store):
    gone, _ = store.agent("gone"), store.agent("here")
    with pytest.raises(Refused, match="still in use"):
        store.update("gone/p0", forget=True)
    gone.disconnect()
    _, stranded, waiting = store.submit(), store.submit("gone/p0"), store.submit()
    store.update("gone/p0", forget=True)
    assert store.info(stranded).error.kind == pb.ERROR_KIND_NO_DEVICE
    assert store.state(waiting) == "queued"


def test_the_longest_wait_counts_only_time_in_the_queue(store):
    agent = store.agent()
    running, waiting = store.submit(max_wait_s=5), store.submit(max_wait_s=5)
    store.advance(4, [agent])
    assert store.state(waiting) == "queued"
    store.advance(2, [agent])
    assert store.state(running) == "running"
    assert store.info(waiting).error.message == "no device came free within 5 s: rack/p0 is busy"


def test_cancelling_frees_the_device_and_ends_a_job_once(store):
    agent = store.agent()
    running, waiting, last = store.submit(), store.submit(), store.submit()
    assert [store.cancel(id) for id in (waiting, running, running)] == ["cancelled"] * 3
    assert store.kinds(running) == ["queued", "assigned", "finished"]
    assert agent.finish() == last
    assert store.cancel(last) == "succeeded"


def test_revoking_a_token_cancels_its_queued_jobs(store):
    store.write(tokens.create, "a", "client")
    store.agent()
    ids = [store.submit(), store.submit(), store.submit(owner="b")]
    store.write(tokens.revoke, "a")
    assert [store.state(id) for id in ids] == ["running", "cancelled", "queued"]


def test_submitting_twice_is_submitting_once(store):
    store.agent()
    job = store.submit()
    assert store.read(jobs.already_submitted, "a", job, spec())
    for owner, other in (("a", spec(priority=1)), ("b", spec())):
        with pytest.raises(Refused, match="a different job"):
            store.read(jobs.already_submitted, owner, job, other)


def test_a_token_cannot_queue_without_end(tmp_path, database_url):
    with Store(tmp_path, database_url, max_queued_per_token=2) as store:
        agent = store.agent()
        for _ in range(3):
            store.submit()
        with pytest.raises(Refused, match="2 jobs queued"):
            store.submit()
        assert store.state(store.submit(owner="b")) == "queued"
        agent.finish()
        assert store.state(store.submit()) == "queued"


def test_two_coordinators_racing_give_each_job_one_attempt(tmp_path, database_url):
    with Store(tmp_path, database_url) as one, Store(tmp_path, database_url) as two:
        agents = [one.agent("one"), two.agent("two")]

        def work(agent):
            for number in range(30):
                agent.store.write(jobs.submit, "a", f"{agent.state.agent}-{number}", spec())
                while agent.running():
                    agent.finish()

        with ThreadPoolExecutor() as pool:
            list(pool.map(work, agents))
        while busy := [agent for agent in agents if agent.running()]:
            busy[0].finish()
        for id in (f"{name}-{number}" for name in ("one", "two") for number in range(30)):
            assert one.kinds(id) == ["queued", "assigned", "finished"]
