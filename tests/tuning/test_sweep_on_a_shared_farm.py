from chores import chore
from tests.harness.deployment import Deployment, wait_for_device


def test_a_sweep_spreads_over_the_matching_devices(tmp_path):
    with Deployment(tmp_path) as deployment:
        deployment.start_coordinator()
        farm = deployment.connect()
        for name in ("one", "two"):
            deployment.start_agent(name)
        for name in ("one", "two"):
            wait_for_device(farm, f"{name}/qemu")
        sweep = farm.sweep(chore, {"passes": range(6, 0, -1)}, "qemu", state=tmp_path / "trials")
        assert {trial.device for trial in sweep.trials} == {"one/qemu", "two/qemu"}
        assert [trial.params["passes"] for trial in sweep.trials] == [6, 5, 4, 3, 2, 1]
        assert sweep.best.params == {"passes": 1}
