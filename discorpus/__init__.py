"""Discourse-annotated corpora from Reddit dumps and PDTB-style annotations.

Whatever a command does can be called as `discorpus.NAME`. `__init__.pyi` lists the names. Each is imported on
first use, so that `import discorpus` and `--help` load no heavy library.
"""

from typing import Any

import lazy_loader

_load, _, _names = lazy_loader.attach_stub(__name__, __file__)
# Not in `__all__`, so that `import *` and `help` work on the base install.
_NEEDING_TORCH = {"ConnectiveGenerator", "Generator", "evaluate_generator", "quantise_parser"}
_NEEDING_TORCH |= {name for name in _names if name.startswith("train_")}
__all__ = [name for name in _names if name not in _NEEDING_TORCH]


def __getattr__(name: str) -> Any:
    if name in _NEEDING_TORCH:
        from discorpus.schemas.errors import require_extra

        require_extra("train", "torch", "transformers", "accelerate")
    return _load(name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
