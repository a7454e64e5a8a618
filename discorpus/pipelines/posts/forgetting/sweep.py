from discorpus.pipelines.storage.workspace import Workspace


def finish_forgetting(workspace: Workspace) -> None:
    pass
