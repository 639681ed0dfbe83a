"""The random draws that tables are made of."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")


class Chance(random.Random):
    """A seeded generator, with the distributions that real columns follow."""

    def happens(self, probability: float) -> bool:
        """Toss a biased coin."""
        return self.random() < probability

    def spread(self, low: float, high: float) -> float:
        """Draw a number of which every order of magnitude is as likely."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def count(self, low: int, high: int) -> int:
        """Draw a whole number in that way, ends included."""
        return int(self.spread(low, high + 1))

    def around(self, usual: float, sigma: float = 0.4) -> int:
        """Draw a length of at least 1."""
        return max(round(usual * self.lognormvariate(0, sigma)), 1)

    def repeats(self, probability: float) -> int:
        """Count the successes before the first failure."""
        return int(math.log(1 - self.random()) / math.log(probability))

    def weighted(self, weights: Mapping[T, float]) -> T:
        """Draw a key in proportion to its value."""
        return self.choices(list(weights), list(weights.values()))[0]

    def skewed(self, items: Sequence[T], power: float = 1) -> Callable[[], T]:
        """Return a function that draws items by Zipf's law, the first most often."""
        offset, rise = self.spread(0.5, 2 + len(items) / 100), (1 - power) or 1e-3
        first, last = offset**rise, (offset + len(items) - 1e-6) ** rise
        draw, span, inverse = self.random, last - first, 1 / rise
        return lambda: items[int((first + span * draw()) ** inverse - offset)]
