"""Batches from a data set of any size, in bounded memory."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from predictor.config import Recipe
from predictor.examples import Examples
from twin.channel.recorded.trace import Trace
from twin.channel.source import Part
from twin.errors import InputError
from twin.randomness import generator

_POOL_BYTES = 600e6
_MOST_POOL_PARTS = 96


class AnySampler(Protocol):
    def draw(self, tracks: Sequence[Trace], rng: np.random.Generator, count: int) -> Examples: ...


class Stream:
    """A pool of parts slides through the data set. A step's batch depends on its number alone."""

    def __init__(self, parts: list[Part], sampler: AnySampler, recipe: Recipe) -> None:
        order = generator(recipe.seed, 0, "parts").permutation(len(parts))
        self._parts, self._sampler, self._recipe = [parts[each] for each in order], sampler, recipe
        first = self._parts[0]()
        size = sum(value.nbytes for t in first for value in vars(t).values() if isinstance(value, np.ndarray))
        self._pool_parts = int(np.clip(_POOL_BYTES // max(size, 1), 2, _MOST_POOL_PARTS))
        # A part stays until its slots have been drawn about three times.
        slots = sum(len(track.power) for track in first)
        self._steps_per_part = max(1, round(3 * slots / (recipe.batch * recipe.frames)))
        self._pool: dict[int, list[Trace]] = {0: first}
        self._tracks: list[Trace] = []

    def batch(self, step: int) -> Examples:
        # The pool starts small, so that a short run does not wait for it to fill.
        newest = min(self._pool_parts, 4 + step) + step // self._steps_per_part
        wanted = {each % len(self._parts) for each in range(max(0, newest - self._pool_parts), newest)}
        if not self._tracks or wanted != self._pool.keys():
            self._pool = {each: self._pool.get(each) or self._parts[each]() for each in sorted(wanted)}
            self._tracks = _usable([track for part in self._pool.values() for track in part], "training")
        return self._sampler.draw(
            self._tracks, generator(self._recipe.seed, step, "batch"), self._recipe.batch
        )


def validation_batches(parts: list[Part], sampler: AnySampler, recipe: Recipe) -> list[Examples]:
    """The same examples for every seed, from parts spread over the whole split."""
    count = min(math.ceil(recipe.validation_sequences / recipe.batch), recipe.steps[0])
    groups = np.array_split(np.arange(len(parts)), min(count, len(parts)))
    batches = []
    for number in range(count):
        tracks = [track for each in groups[number % len(groups)][:4] for track in parts[each]()]
        batches.append(
            sampler.draw(_usable(tracks, "validation"), generator(0, number, "check"), recipe.batch)
        )
    return batches


def _usable(tracks: list[Trace], purpose: str) -> list[Trace]:
    if usable := [track for track in tracks if len(track.power) > 1]:
        return usable
    raise InputError(
        f"the data have no {purpose} tracks; give at least 3 tracks of 2 slots or more in each drop"
    )
