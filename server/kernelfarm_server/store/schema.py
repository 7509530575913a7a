"""Bringing a database's tables to the current revision."""

import threading
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from kernelfarm_server.store.tables import metadata

MIGRATIONS = Path(__file__).parent.parent / "migrations"
REVISIONS = sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))

_MIGRATING = threading.Lock()
"""Alembic keeps the running migration in a global."""


def prepare(connection: Connection) -> None:
    """Alembic is loaded only for an older database: local mode makes a new one at every start."""
    if not inspect(connection).has_table("alembic_version"):
        metadata.create_all(connection, checkfirst=False)
        connection.execute(text("CREATE TABLE alembic_version (version_num TEXT PRIMARY KEY)"))
        connection.execute(text("INSERT INTO alembic_version VALUES (:v)"), {"v": REVISIONS[-1]})
        return
    revision = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision not in REVISIONS:
        raise ValueError(
            f"the database (revision {revision}) is from a newer kernelfarm: upgrade this one"
        )
    if revision != REVISIONS[-1]:
        migrate(connection)


def migrate(connection: Connection) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with _MIGRATING:
        command.upgrade(settings, "head")
