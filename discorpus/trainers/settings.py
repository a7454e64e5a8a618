"""How a setting is declared: once, as a field of a dataclass.

    @dataclass(frozen=True)
    class MySettings(Settings):
        layers: Annotated[int, Setting("How deep the model is.", least=1)] = 2

That gives the check in Python, the flag `--layers` (see `with_settings` in `pipelines/cli/options.py`) and
the recipe's key (see `table_of` in `pipelines/sections.py`). A field without a `Setting` is for Python alone.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, NamedTuple, Self, get_args

from discorpus.schemas.errors import DiscorpusError

MOST_EDUS = 37
"""In the trees of the RSTGen paper."""


@dataclass(frozen=True)
class Setting:
    help: str = ""
    least: float | None = None
    above: float | None = None
    most: float | None = None
    among: tuple[str, ...] = ()
    """What the items of a list may be."""
    name: str = ""
    """Of the flag and the key, if that is not the field's."""

    def check(self, value: Any) -> Any:
        """Return the value, or raise a `ValueError` that says what it must be."""
        if value is None:
            return value
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError(f"must be a number, not {value}")
        if self.least is not None and value < self.least:
            raise ValueError(f"must be {self.least} or more, not {value}")
        if self.above is not None and value <= self.above:
            raise ValueError(f"must be above {self.above}, not {value}")
        if self.most is not None and value > self.most:
            raise ValueError(f"must be at most {self.most}, not {value}")
        for item in value if self.among else ():
            if item not in self.among:
                raise ValueError(f"'{item}' is not one of: {', '.join(self.among)}")
        return value


class Declared(NamedTuple):
    """A setting as a flag or a key shows it."""

    name: str
    type: Any
    default: Any
    setting: Setting


@dataclass(frozen=True)
class Settings:
    def __post_init__(self) -> None:
        for name, declared in self._own().items():
            try:
                declared.setting.check(getattr(self, name))
            except ValueError as error:
                raise DiscorpusError(f"{name}: {error}.") from None

    def declared(self) -> Iterator[Declared]:
        """Its settings and those of the groups within it, with its values as their defaults."""
        own = self._own()
        for name, value in vars(self).items():
            if isinstance(value, Settings):
                yield from value.declared()
            elif name in own:
                yield own[name]

    def given(self, options: Mapping[str, Any]) -> Self:
        """A copy that takes the options which name its settings, unless they are None."""
        groups = {
            name: each.given(options) for name, each in vars(self).items() if isinstance(each, Settings)
        }
        values = {
            name: tuple(value) if isinstance(value, list) else value
            for name, declared in self._own().items()
            if (value := options.get(declared.name)) is not None
        }
        return replace(self, **groups, **values)

    def _own(self) -> dict[str, Declared]:
        own = {}
        for field in fields(self):
            if hasattr(field.type, "__metadata__"):
                kind, setting = get_args(field.type)
                own[field.name] = Declared(
                    setting.name or field.name, kind, getattr(self, field.name), setting
                )
        return own


Epochs = Annotated[float, Setting("The most passes over the training data.", above=0)]
MaxSteps = Annotated[int | None, Setting("Train this many steps, in place of the epochs.", least=1)]
Rate = Annotated[float, Setting("For the pretrained weights.", above=0)]
NewRate = Annotated[float, Setting("For the weights that the pretrained model does not bring.", above=0)]
Seed = Annotated[int, Setting(least=0, most=2**32 - 1)]
