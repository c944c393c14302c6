"""Every choice that a seed makes, kept by name so that a run can say what was staged."""

import math
import random
from collections.abc import Sequence
from typing import TypeVar

Choice = TypeVar("Choice")


class Dice:
    """Without a seed, every choice is the strongest, which is what CI stages."""

    def __init__(self, scenario: str, seed: int | None) -> None:
        self._random = None if seed is None else random.Random(f"{scenario} {seed}")
        self.choices: dict[str, object] = {}

    def between(self, name: str, mildest: int, strongest: int) -> int:
        """Even on a logarithmic scale, so that a wide range does not crowd out its mild end."""
        value = strongest
        if self._random:
            value = round(math.exp(self._random.uniform(math.log(mildest), math.log(strongest))))
        self.choices[name] = value
        return value

    def pick(self, name: str, strongest_first: Sequence[Choice]) -> Choice:
        value = self._random.choice(strongest_first) if self._random else strongest_first[0]
        self.choices[name] = value
        return value
