import json

from tests.pipelines.posts.made_up import post


def test_list_diff_verify_rollback_and_prune(build, cli, tmp_path):
    root = tmp_path / "out"
    first = build([post(1), post(2), post(3)]).corpus
    build([post(1), post(2, score=50), post(4)], filters={"min_score": 1}, allow_shrink=True)

    assert cli("releases", "list", root).stdout.splitlines()[-1].split()[::3][:2] == ["0002", "3"]
    difference = json.loads(cli("releases", "diff", root, "--json").stdout)
    assert [difference[key] for key in ("added", "removed", "changed")] == [["t3_p4"], ["t3_p3"], ["t3_p2"]]
    assert difference["settings"] == {"recipe.filters.min_score": [None, 1]}
    assert difference["sources"]["changed"] == ["dump.jsonl"]
    assert "min_score: 1 -> None" in cli("releases", "diff", root, 2, 1).stdout

    cli("releases", "verify", root)
    cli("releases", "rollback", root)
    assert (root / "latest").resolve() == first.path
    assert "no release before" in cli("releases", "rollback", root, ok=False).stderr
    assert "Removed nothing" in cli("releases", "prune", root, "--keep", 1).stdout

    with first.files()[0].open("ab") as shard:
        shard.write(b"!")
    assert str(first.files()[0]) in cli("releases", "verify", root, ok=False).stderr
