"""The order in which a sweep tries its candidates."""

import itertools
import math
import numbers
import random
from typing import Any, Protocol

from kernelfarm.tuning.space import MOST_POINTS, Point, Space

_PROPOSALS = 4
_DRAWS = 1000


class Strategy(Protocol):
    total: int | None
    """How many candidates there will be at most."""
    adaptive: bool
    """Whether what it asks depends on what it was told."""

    def ask(self) -> Point | None:
        """A new point that the constraints allow, or None at the end."""

    def tell(self, point: Point, cost: float | None) -> None:
        """`cost` is None for a candidate that failed."""


class Grid:
    adaptive = False

    def __init__(self, space: Space) -> None:
        if space.size > MOST_POINTS:
            raise ValueError(
                f"the space has {space.size:,} points, and a full grid takes up to "
                f"{MOST_POINTS:,}: give a budget, which searches it instead"
            )
        allowed = bytes(map(space.allows, space.points()))
        self.total: int | None = sum(allowed)
        self._points = itertools.compress(space.points(), allowed)

    def ask(self) -> Point | None:
        return next(self._points, None)

    def tell(self, point: Point, cost: float | None) -> None:
        pass


class Search:
    """Optuna's tree-structured Parzen estimator, kept from trying a point twice."""

    adaptive = True

    def __init__(self, space: Space, budget: int | None, seed: int) -> None:
        import optuna
        from optuna.distributions import CategoricalDistribution, IntDistribution

        self.total = budget and min(budget, space.size)
        self._optuna = optuna
        self._space = space
        self._random = random.Random(seed)
        self._seen: set[Point] = set()
        self._asked: dict[Point, Any] = {}
        self._rest = itertools.islice(space.points(), MOST_POINTS)
        # Numbers are searched by rank, so that neighbours in size are neighbours in the search.
        self._orders = []
        self._distributions: dict[str, Any] = {}
        for name, values in space.values.items():
            ranks = list(range(len(values)))
            if all(isinstance(value, numbers.Real) for value in values):
                self._orders.append(sorted(ranks, key=values.__getitem__))
                self._distributions[name] = IntDistribution(0, len(values) - 1)
            else:
                self._orders.append(ranks)
                self._distributions[name] = CategoricalDistribution(ranks)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed % 2**32))
        optuna.logging.set_verbosity(verbosity)

    def ask(self) -> Point | None:
        if len(self._seen) == self.total:
            return None
        for _ in range(_PROPOSALS):
            trial = self._study.ask(self._distributions)
            ranks = (trial.params[name] for name in self._distributions)
            point = tuple(order[rank] for order, rank in zip(self._orders, ranks, strict=True))
            if self._is_new(point):
                break
            if point in self._seen:
                self._study.tell(trial, state=self._optuna.trial.TrialState.FAIL)
            else:
                self._study.tell(trial, math.inf)  # teaches it where the constraints are
        else:
            if (other := self._another(point)) is None:
                return None
            point = other
            places = zip(self._distributions, self._orders, point, strict=True)
            self._study.enqueue_trial({name: order.index(i) for name, order, i in places})
            trial = self._study.ask(self._distributions)
        self._seen.add(point)
        self._asked[point] = trial
        return point

    def tell(self, point: Point, cost: float | None) -> None:
        self._study.tell(self._asked.pop(point), math.inf if cost is None else cost)

    def _is_new(self, point: Point) -> bool:
        return point not in self._seen and self._space.allows(point)

    def _another(self, near: Point) -> Point | None:
        """A random walk away from `near`, then a scan for what the walk missed."""
        point = list(near)
        for _ in range(_DRAWS):
            axis = self._random.randrange(len(point))
            point[axis] = self._random.randrange(self._space.sizes[axis])
            if self._is_new(tuple(point)):
                return tuple(point)
        return next(filter(self._is_new, self._rest), None)
