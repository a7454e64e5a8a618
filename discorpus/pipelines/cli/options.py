"""What several commands take, and print."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, isclass, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from discorpus.trainers.settings import Declared, Settings

if TYPE_CHECKING:
    from discorpus.trainers.harness.runs import Run

PARSER = Option(metavar="NAME", help="default, fast, accurate, a folder, a hub name or dipo:NAME.")
DEVICE = Option(metavar="NAME", help="cpu, cuda, cuda:N or mps.")

Out = Annotated[Path | None, Option(metavar="DIR", help="The dataset's folder.")]
AllowShrink = Annotated[
    bool, Option("--allow-shrink", help="Publish even though a source of the last release is gone.")
]
BestDevice = Annotated[str | None, Option(help="cpu, cuda, cuda:N or mps [default: a GPU if there is one].")]


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each parameter of a `Settings` class into its flags. A default stands in for the class's own."""
    parameters = signature(command).parameters
    groups = {
        name: each.annotation() if each.default is each.empty else each.default
        for name, each in parameters.items()
        if isclass(each.annotation) and issubclass(each.annotation, Settings)
    }
    plain = [each for name, each in parameters.items() if name not in groups]
    flags: dict[str, Parameter] = {}
    for group in groups.values():
        for declared in group.declared():
            flags.setdefault(declared.name, _flag(declared))  # Two groups can share a flag, such as --seed.

    @wraps(command)
    def run(**arguments: Any) -> None:
        options = {name: arguments.pop(name) for name in flags}
        command(**arguments, **{name: group.given(options) for name, group in groups.items()})

    expanded = [*plain, *flags.values()]
    run.__signature__ = signature(command).replace(parameters=expanded)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in expanded}
    return run


def _flag(declared: Declared) -> Parameter:
    """Its value is None unless it is given."""
    name, kind, default, setting = declared
    if isinstance(default, bool):
        default = "on" if default else "off"
    if setting.among:
        kind, note = list[str], f"Repeatable: {', '.join(setting.among)}."
    else:
        note = "" if default is None else f"[default: {default}]"

    def check(value: Any) -> Any:
        try:
            return setting.check(value)
        except ValueError as error:
            raise BadParameter(f"{error}.") from None

    option = Option(help=f"{setting.help} {note}".strip(), callback=check)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option])


def print_folder(run: Run) -> None:
    """The last line of every `train` command."""
    from discorpus.trainers.harness.processes import is_main_process

    if is_main_process():
        print(run.folder)
