import pytest
from chores import WRONG, chore, silu


@pytest.fixture(scope="session")
def measured(farm):
    calls = {"four": chore(4), "one": chore(1), "sixteen": chore(16), "wrong": chore(1, WRONG)}
    return farm.compare(calls, device="host")


@pytest.fixture(scope="session")
def simulated(farm):
    return farm.compare({"naive": silu(), "again": silu(), "tuned": silu(8, 2048, 2, True)})
