import os
import signal

import pytest

import kernelfarm as kf

# The tests never touch the user's own phones or farm.
os.environ["KERNELFARM_ADB"] = "off"
for name in ("URL", "TOKEN", "TOKEN_FILE", "CA", "INSECURE"):
    os.environ.pop(f"KERNELFARM_{name}", None)

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def farm():
    with kf.local() as local:
        yield local
