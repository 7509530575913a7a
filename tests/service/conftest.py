import os
import secrets
import shutil

import pytest
from tests.harness import engines
from tests.harness.store import Store


@pytest.fixture(scope="session")
def postgres():
    with engines.postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3_server():
    if not shutil.which("weed") and not os.environ.get("CI"):
        pytest.skip("SeaweedFS is not installed: scripts/install --dev needs micromamba for it")
    with engines.seaweedfs() as env:
        yield env


@pytest.fixture
def s3_url(s3_server, monkeypatch):
    for name, value in s3_server.items():
        monkeypatch.setenv(name, value)
    return f"s3://farm/{secrets.token_hex(4)}"


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    return (
        request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    )


@pytest.fixture
def store(tmp_path, database_url):
    with Store(tmp_path, database_url) as opened:
        yield opened
