"""Fair shares: of two tokens with jobs of one priority, the one that has had less goes first."""

from collections.abc import Collection

from sqlalchemy import bindparam, func, select

from kernelfarm_server.store.database import Transaction
from kernelfarm_server.store.tables import attempts, tokens

_HALF_LIFE_S = 600.0
_LEAST_CHARGE_S = 0.01

_USAGE = select(tokens.c.name, tokens.c.usage_s, tokens.c.usage_at_s).where(
    tokens.c.name.in_(bindparam("names", expanding=True))
)
_SET_USAGE = tokens.update().where(tokens.c.name == bindparam("token"))
_RUNNING = (
    select(attempts.c.owner, func.count())
    .where(attempts.c.ended_s.is_(None))
    .group_by(attempts.c.owner)
)


def _usage_s(tx: Transaction, names: Collection[str]) -> dict[str, float]:
    return {
        name: usage_s * 0.5 ** (max(0.0, tx.now_s - at_s) / _HALF_LIFE_S)
        for name, usage_s, at_s in tx.execute(_USAGE, {"names": list(names)})
    }


def charge(tx: Transaction, name: str, device_s: float) -> None:
    usage_s = _usage_s(tx, [name]).get(name, 0.0) + max(device_s, _LEAST_CHARGE_S)
    tx.execute(_SET_USAGE, {"token": name, "usage_s": usage_s, "usage_at_s": tx.now_s})


def neediest(tx: Transaction, names: Collection[str]) -> str:
    """The token that holds the fewest devices now, then the one that used the least lately."""
    if len(names) == 1:
        return next(iter(names))
    running: dict[str, int] = {owner: count for owner, count in tx.execute(_RUNNING)}  # noqa: C416
    usage_s = _usage_s(tx, names)
    return min(names, key=lambda name: (running.get(name, 0), usage_s.get(name, 0.0), name))
