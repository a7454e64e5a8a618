"""The command groups, on which the modules in `commands` register themselves."""

import typer


def command_group(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


app = command_group(
    "Build discourse-annotated corpora, and train and evaluate models on them. "
    "Add --verbose to any command to see the traceback of a failure."
)
train = command_group("Train a model.")
evaluate = command_group("Score a model, and print the result as JSON.")
app.add_typer(train, name="train")
app.add_typer(evaluate, name="evaluate")
