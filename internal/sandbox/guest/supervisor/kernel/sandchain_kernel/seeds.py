"""Seeds the random generators from the number on record, so that a replay draws the same values."""

from __future__ import annotations

import random
import sys
from os import register_at_fork
from typing import Any


class Seeds:
    """Covers `random`, `numpy.random`, and NumPy's generators that are made with no seed of their own."""

    def __init__(self) -> None:
        self._seed: int | None = None
        self._entropy: random.Random = random.SystemRandom()
        register_at_fork(after_in_child=self.use_system_entropy)

    def set(self, seed: str) -> None:
        self._seed = int(seed, 16)
        self._entropy = random.Random(seed)
        random.seed(self._seed)
        if numpy_random := sys.modules.get("numpy.random"):
            self.seed_numpy(numpy_random)

    def seed_numpy(self, numpy_random: Any) -> None:
        if self._seed is not None:
            # Without the last word, it would draw the very numbers that `random` does.
            numpy_random.seed([*(self._seed >> shift & 0xFFFFFFFF for shift in range(0, 128, 32)), 1])
            numpy_random.bit_generator.randbits = self._draw

    def _draw(self, bits: int) -> int:
        return self._entropy.getrandbits(bits)

    def use_system_entropy(self) -> None:
        """Neither forked workers nor the copies of a checkpoint may all draw the same numbers."""
        self._entropy = random.SystemRandom()
