"""The step that follows every build."""

from prefect import get_run_logger

from discorpus.schemas.release.reader import Release


def announce(release: Release, is_new: bool) -> None:
    """Called with the latest release once its folder is unlocked, also by a build that made none."""
    news = "Published" if is_new else "Nothing has changed since"
    get_run_logger().info("%s release %s, of %d rows", news, release.name, release.manifest.rows())
