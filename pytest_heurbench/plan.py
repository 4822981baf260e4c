"""What an invocation meant to run, so that missing runs can be told from runs never planned."""

from __future__ import annotations

import hashlib
from functools import lru_cache
from typing import TypeAlias

import msgspec

from pytest_heurbench.record import Feature, Number

ItemKey: TypeAlias = tuple[str, str, str]  # experiment, algorithm, instance


def seed_of(instance: str, repeat: int) -> int:
    """Return the seed of an instance's run number ``repeat``: stable, and below 2**31.

    It leaves out the algorithm, so that runs pair up. Baselines depend on it never changing.
    """
    digest = hashlib.blake2b(f"{repeat}:{instance}".encode(), digest_size=4).digest()
    return int.from_bytes(digest, "big") >> 1


def seeds_of(instance: str, seeds: int | list[int]) -> list[int]:
    """Expand a count into that many distinct seeds. A list is used as given."""
    if isinstance(seeds, list):
        return seeds
    return list(_counted_seeds(instance, seeds))


@lru_cache(maxsize=2)  # an instance's algorithms come one after another
def _counted_seeds(instance: str, count: int) -> tuple[int, ...]:
    distinct: dict[int, None] = {}
    repeat = 0
    while len(distinct) < count:  # a hash collision must not cost a run
        distinct[seed_of(instance, repeat)] = None
        repeat += 1
    return tuple(distinct)


class PlannedItem(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """One algorithm on one instance, with the marker's settings for its gates."""

    experiment: str
    algorithm: str
    instance: str
    test: str  # the pytest node id
    seeds: int | list[int]
    selected: bool = True  # False when -k, --lf or a node id left it out
    size: Number | None = None
    features: dict[str, Feature] | None = None
    tolerance: float = 0.0
    max_slowdown: float | None = None
    anytime: bool = False  # the regression gate also judges the primal integral

    @property
    def key(self) -> ItemKey:
        return self.experiment, self.algorithm, self.instance

    @property
    def file(self) -> str:
        """The path of the test file, from the root directory."""
        return self.test.partition("::")[0]

    @property
    def run_count(self) -> int:
        return self.seeds if isinstance(self.seeds, int) else len(self.seeds)
