import math

import pytest

from kernelfarm.tuning.search import Grid, Search
from kernelfarm.tuning.space import Space


def tried(strategy, space, cost=lambda **_: 1.0):
    seen = []
    while (point := strategy.ask()) is not None:
        seen.append(space.params(point))
        strategy.tell(point, cost(**seen[-1]))
    return seen


def bowl(a, b):
    return 1 + math.hypot(a - 70, b - 20)


def test_constraints_take_the_parameters_that_they_name():
    limits = [lambda b: b != "y", lambda **p: (p["a"], p["b"]) != (2, "x")]
    space = Space({"a": [1, 2, 2], "b": ("x", "y", "z")}, limits)
    grid = Grid(space)
    assert grid.total == 3
    assert [tuple(p.values()) for p in tried(grid, space)] == [(1, "x"), (1, "z"), (2, "z")]


def test_a_search_is_seeded_and_homes_in():
    space = Space({"a": range(100), "b": range(100)}, lambda a, b: a > b)
    first, again, other = (tried(Search(space, 50, seed), space, bowl) for seed in (1, 1, 2))
    assert first == again != other
    assert len({tuple(p.values()) for p in first}) == 50
    assert all(p["a"] > p["b"] for p in first)
    # Of 100 random candidates, one would be expected this near the bottom.
    assert sum(bowl(**p) < 5 for p in first + other) >= 6


def test_a_search_ends_when_the_constraints_leave_nothing_new():
    space = Space({"a": range(40), "b": ["x", "y"]}, lambda a: a == 17)
    assert sorted(p["b"] for p in tried(Search(space, 30, 0), space, lambda **_: None)) == [
        "x",
        "y",
    ]


@pytest.mark.parametrize(
    ("values", "constraints", "message"),
    [
        ({}, (), "maps each parameter"),
        ({"a": 4}, (), r"as in \[4\]"),
        ({"a": "half"}, (), "list of its values"),
        ({"a": []}, (), "1 to 1,000,000 values"),
        ({"a": range(10**12)}, (), "1 to 1,000,000 values"),
        ({"a": [1]}, lambda A: True, "takes A, but the space has only a"),
        ({"a": [1]}, ["a > 1"], "not a function"),
        ({"a": [1]}, "a > 1", "'a > 1' is not a function"),
        (dict.fromkeys("abcdefg", range(100)), (), "give a budget"),
    ],
)
def test_a_bad_space_is_refused_by_name(values, constraints, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Grid(Space(values, constraints))
