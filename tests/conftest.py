import os

import pytest

import kernelfarm as kf

# The tests never touch the user's own phones or farm.
os.environ["KERNELFARM_ADB"] = "off"
for name in ("URL", "TOKEN", "TOKEN_FILE", "CA", "INSECURE"):
    os.environ.pop(f"KERNELFARM_{name}", None)


@pytest.fixture(scope="session")
def farm():
    with kf.local() as local:
        yield local
