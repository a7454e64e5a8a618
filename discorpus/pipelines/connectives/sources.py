"""What a recipe with `[connectives]` reads: a treebank, a corpus of posts, or the dumps to build one from."""

from pathlib import Path

from discorpus.annotators.connectives.articles import is_treebank
from discorpus.pipelines.recipe import Connectives, Recipe
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.connectives.dataset import KIND
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.manifest import MANIFEST_FILE
from discorpus.schemas.release.reader import is_dataset


def reads_corpus(recipe: Recipe) -> bool:
    paths = [Path(source).expanduser() for source in recipe.sources]
    found = any(is_dataset(path) or (path / MANIFEST_FILE).is_file() for path in paths)
    if found and len(paths) > 1:
        raise DiscorpusError("A corpus of posts must be the only source. Give the others their own --out.")
    return found


def reads_dumps(recipe: Recipe) -> bool:
    """Then its `out` holds the corpus, and the examples have a folder inside that."""
    latest = Workspace(recipe.folder()).latest()
    if latest and (latest.manifest.kind == KIND or not recipe.has_sources):
        return latest.manifest.kind != KIND
    paths = (Path(source).expanduser() for source in recipe.sources)
    return recipe.has_sources and not reads_corpus(recipe) and not any(map(is_treebank, paths))


def examples_recipe(recipe: Recipe) -> Recipe:
    """The part of a recipe that makes the examples."""
    if not reads_dumps(recipe):
        return recipe
    (recipe.connectives or Connectives()).deciding(from_posts=True)  # A slip should not wait for the corpus.
    if "training" in recipe.model_fields_set:
        raise DiscorpusError(
            "A recipe trains one kind of model, and this one has both [training] and [connectives]. Move "
            "[connectives] to a second recipe, whose source is the corpus."
        )
    shared = recipe.model_dump(include={"workers", "shard_rows", "dask_scheduler"})
    return Recipe(
        sources=[str(recipe.folder())], out=recipe.folder() / KIND, connectives=recipe.connectives, **shared
    )
