import hashlib
import io
import json
import logging
import shutil
import traceback
from itertools import count

import pyarrow.parquet as pq
import pytest
import yaml

import discorpus
from discorpus import DiscorpusError, forget, publish
from discorpus.pipelines.mirrors import destinations
from discorpus.pipelines.mirrors.inventory import INVENTORY_FILE
from discorpus.pipelines.posts.forgetting import sweep
from tests.pipelines.posts.made_up import JANUARY, rows, threads
from tests.pipelines.remote.conftest import KEY, SECRET
from tests.pipelines.remote.servers import TOKEN
from tests.pipelines.remote.test_sources import assert_no_secret, lines

REPOSITORY = "hf://datasets/lab/corpus"
LATER = {"created_utc": JANUARY + 90 * 86_400}


class Place:
    """A destination, read and written behind the product's back."""

    def __init__(self, kind, request, tmp_path):
        self.kind = kind
        if kind == "folder":
            self.path = tmp_path / "mirror"
            self.url = self.path.as_uri()
        else:
            self.server = request.getfixturevalue(kind)
            self.url = REPOSITORY if kind == "hub" else f"{self.server.url}/corpus"

    def files(self):
        if self.kind == "hub":
            return dict(self.server.commits.get("lab/corpus", [{}])[-1])
        if self.kind == "folder":
            inside = (each for each in self.path.rglob("*") if each.is_file())
            return {str(each.relative_to(self.path)): each.read_bytes() for each in inside}
        names = self.server.files.find(self.url)
        return {name.partition("/corpus/")[2]: self.server.files.cat_file(name) for name in names}

    def put(self, name, data):
        if self.kind == "hub":
            self.server.add("lab/corpus", self.files() | {name: data})
        elif self.kind == "folder":
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(data)
        else:
            self.server.files.pipe_file(f"{self.url}/{name}", data)


@pytest.fixture
def place(request, tmp_path):
    return Place(request.param, request, tmp_path)


def at(*kinds):
    return pytest.mark.parametrize("place", kinds, indirect=True)


@pytest.fixture
def out(quick_build, tmp_path):
    quick_build(threads(6))
    return tmp_path / "out"


def ids_in(files, names):
    return sorted(id_ for name in names for id_ in pq.read_table(io.BytesIO(files[name]))["id"].to_pylist())


def by_manifest(files):
    shards = json.loads(files["manifest.json"])["shards"]
    assert all(hashlib.sha256(files[each["path"]]).hexdigest() == each["checksum"] for each in shards)
    return ids_in(files, [each["path"] for each in shards])


def by_card(files):
    splits = yaml.safe_load(files["README.md"].split(b"---")[1])["configs"][0]["data_files"]
    return ids_in(files, [name for split in splits for name in split["path"]])


def all_ids(files):
    return ids_in(files, [name for name in files if name.endswith(".parquet")])


def latest_ids(out):
    return sorted(rows(discorpus.open_corpus(out)))


def downloaded(place, folder):
    for name, data in place.files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


@at("s3", "gs", "hub", "folder")
def test_a_mirror_follows_refreshes_and_forgetting(place, out, quick_build, tmp_path):
    place.put("LICENCE", b"Ours")
    (out / "latest/notes.txt").write_text("Not for others")
    before = place.files()
    assert publish(out, place.url, dry_run=True).sent
    assert place.files() == before
    first = publish(out, place.url)
    copy = downloaded(place, tmp_path / "copy")
    assert rows(discorpus.verify_releases(copy)[0]) == rows(discorpus.open_corpus(out))
    others = {name for name in place.files() if not name.endswith(".parquet")} - {"LICENCE", INVENTORY_FILE}
    assert others == {"README.md", "manifest.json", "report.html"}
    assert "already holds release 0001" in str(publish(out, place.url))

    quick_build(threads(1, 50, **LATER), "later.jsonl")
    second = publish(out, place.url)
    assert len(shards := [name for name in second.sent if name.endswith(".parquet")]) == 1
    assert second.unchanged == len(first.sent) - 2 and not second.removed
    assert ids_in(place.files(), shards) == ["t1_c50", "t3_p50"]

    assert f"until you run `discorpus publish {out} --to {first.to}`" in str(forget(out, ["t3_p2", "t1_c50"]))
    told = str(publish(out, place.url))
    files = place.files()
    assert all_ids(files) == by_manifest(files) == latest_ids(out)
    assert "t3_p2" not in all_ids(files) and files["LICENCE"] == b"Ours"
    if place.kind == "hub":
        assert "history still holds" in told and len(place.server.commits["lab/corpus"]) == 4
        assert len(place.server.uploads) == len(set(place.server.uploads))


def test_datasets_loads_a_buckets_mirror_by_its_card(out, tmp_path):
    import datasets

    publish(out, mirror := tmp_path / "mirror")
    shutil.copy(next(mirror.glob("train/*")), mirror / "train/left-by-a-killed-run.parquet")
    loaded = datasets.load_dataset(str(mirror), cache_dir=str(tmp_path / "cache"))
    assert sorted(id_ for split in loaded.values() for id_ in split["id"]) == latest_ids(out)


class Killed(BaseException):
    pass


@at("s3")
def test_readers_get_a_whole_release_wherever_it_is_killed(place, out, quick_build, monkeypatch):
    old, base = latest_ids(out), place.url
    shutil.copytree(out, first := out.with_name("first"), symlinks=True)
    quick_build(threads(7))
    forget(out, ["t3_p2"])
    new, seen = latest_ids(out), []
    real = {name: getattr(destinations.Bucket, name) for name in ("put", "remove")}
    for writes in count():
        place.url = base.replace("/corpus", f"/{writes}/corpus")
        publish(first, place.url)
        with monkeypatch.context() as patch:
            left = iter(range(writes))

            def dying(name, left=left):
                def write(*arguments):
                    if next(left, None) is None:
                        raise Killed
                    real[name](*arguments)

                return write

            for name in real:
                patch.setattr(destinations.Bucket, name, dying(name))
            try:
                publish(out, place.url)
                break
            except Killed:
                pass
        files = place.files()
        assert by_manifest(files) in (old, new) and by_card(files) in (old, new)
        seen.append(by_manifest(files))
        again = publish(out, place.url)
        assert not [name for name in again.sent if name.endswith(".parquet") and name in files]
        files = place.files()
        assert all_ids(files) == by_manifest(files) == by_card(files) == new
    assert old in seen and new in seen


@at("folder")
def test_what_a_killed_run_left_goes_when_it_is_forgotten(place, out, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Killed):
        real = destinations.Folder.put

        def put(self, file, name):
            if name == "README.md":
                raise Killed
            real(self, file, name)

        patch.setattr(destinations.Folder, "put", put)
        publish(out, place.url)
    assert "t3_p2" in all_ids(place.files())
    forget(out, ["t3_p2"])
    publish(out, place.url)
    assert all_ids(place.files()) == latest_ids(out)


@at("folder")
def test_a_killed_forget_is_finished_first(place, out, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(sweep, "revise", lambda *_: 1 / 0)
        forget(out, ["t3_p2"])
    assert "t3_p2" in latest_ids(out)
    publish(out, place.url)
    assert "t3_p2" not in all_ids(place.files())


def test_the_hub_gets_one_private_commit_or_none(hub, out, caplog):
    caplog.set_level(logging.INFO)
    hub.before_writing = lambda: 403 if hub.uploads else None
    with pytest.raises(DiscorpusError, match="403 Forbidden") as caught:
        publish(out, REPOSITORY)
    assert hub.is_private == {"lab/corpus": True} and list(hub.commits["lab/corpus"][-1]) == [
        ".gitattributes"
    ]
    for secret in ("SIGNED", TOKEN):
        assert_no_secret(secret, out, caplog.text, *traceback.format_exception(caught.value))
    hub.before_writing = lambda: None
    publish(out, REPOSITORY)
    assert by_manifest(hub.commits["lab/corpus"][-1]) == latest_ids(out)
    assert hub.commits["lab/corpus"][-1]["manifest.json"] == (out / "latest/manifest.json").read_bytes()

    forget(out, ["t3_p2"])
    hub.before_writing = lambda: hub.add("lab/corpus", hub.commits["lab/corpus"][-1])
    with pytest.raises(DiscorpusError, match="changed it meanwhile"):
        publish(out, REPOSITORY)


def test_a_public_repository_takes_only_the_standoff_form(hub, out):
    hub.add("lab/corpus", {}, private=False)
    with pytest.raises(DiscorpusError, match="is public"):
        publish(out, REPOSITORY)
    assert not hub.uploads and len(hub.commits["lab/corpus"]) == 1
    publish(out, REPOSITORY + "/standoff", standoff=True)
    files = hub.commits["lab/corpus"][-1]
    assert "standoff/posts.csv.gz" in files
    shards = [pq.read_table(io.BytesIO(data)) for name, data in files.items() if name.endswith(".parquet")]
    assert shards and not any({"text", "title"} & set(shard.column_names) for shard in shards)
    assert publish(out, REPOSITORY, allow_public=True).sent
    assert "Do not make" in str(publish(out, REPOSITORY, standoff=True, replace=True))


@at("folder")
def test_a_mirrored_standoff_form_rehydrates(place, out, tmp_path):
    publish(out, place.url, standoff=True)
    assert not publish(out, place.url, standoff=True).sent
    discorpus.rehydrate(place.path, tmp_path / "dumps", tmp_path / "back")
    assert latest_ids(tmp_path / "back") == latest_ids(out)
    with pytest.raises(DiscorpusError, match="holds the standoff form, and this would send posts"):
        publish(out, place.url)
    assert publish(place.path, tmp_path / "second").is_standoff


@at("hub", "folder")
def test_other_peoples_files_are_left_alone(place, out):
    place.put("README.md", b"Mine")
    place.put("train/mine.parquet", next(out.glob("latest/train/*")).read_bytes())
    before = place.files()
    with pytest.raises(DiscorpusError, match=r"README\.md that discorpus did not write"):
        publish(out, place.url, replace=True)
    assert place.files() == before
    if place.kind == "hub":
        del place.server.commits["lab/corpus"][-1]["README.md"]
    else:
        (place.path / "README.md").unlink()
    publish(out, place.url)
    files = place.files()
    assert by_card(files) == latest_ids(out) and "train/mine.parquet" in files
    for damaged in (files[INVENTORY_FILE].replace(b"report.html", b"../LICENCE"), b"[]", b"{"):
        place.put(INVENTORY_FILE, damaged)
        with pytest.raises(DiscorpusError, match="is damaged"):
            publish(out, place.url)


@at("folder")
def test_a_mirror_that_lost_a_file_is_mended_and_damage_is_not_sent(place, out):
    publish(out, place.url)
    (lost := next(place.path.glob("train/*"))).unlink()
    assert publish(out, place.url).sent == [f"train/{lost.name}"]
    next(out.glob("latest/train/*")).write_bytes(b"damaged")
    with pytest.raises(DiscorpusError, match="does not match its checksum"):
        publish(out, out.with_name("other"))
    assert not out.with_name("other").exists()


@at("folder")
def test_deleted_and_forgotten_posts_do_not_come_back(place, out, quick_build, tmp_path):
    quick_build(threads(7))
    assert publish(out / "releases/0001", place.url).release == "0001"  # It has nothing that has gone.
    quick_build([threads(7)[2] | {"selftext": "[deleted]"}], "later.jsonl")
    publish(out, place.url)
    discorpus.roll_back(out)
    alone = shutil.copytree(out / "releases/0002", tmp_path / "alone")
    for older in (out, out / "releases/0001", alone):
        with pytest.raises(DiscorpusError, match="--allow-older"):
            publish(older, place.url)
    assert "t3_p2" not in all_ids(place.files())
    publish(out, place.url, allow_older=True)
    forget(out, ["t3_p3"])
    publish(out, place.url, allow_older=True)
    with pytest.raises(DiscorpusError, match="from before a `forget`"):
        publish(alone, place.url, allow_older=True, replace=True)


@at("folder")
def test_another_dataset_is_replaced_only_on_request(place, out, quick_build, tmp_path):
    forget(out, ["t3_p2"])
    publish(out, place.url)
    quick_build(threads(2), out="other")
    with pytest.raises(DiscorpusError, match="another dataset"):
        publish(tmp_path / "other", place.url)
    publish(tmp_path / "other", place.url, replace=True)
    assert all_ids(place.files()) == latest_ids(tmp_path / "other")


def test_wrong_destinations(out, s3, hub, monkeypatch):
    for to, cause in [
        (None, "Say where"),
        (out / "mirror", "own folder"),
        (f"{hub.url}/datasets/lab/corpus", "publish to s3://"),
        ("hf://lab/corpus", "hf://datasets/OWNER/NAME"),
        ("s3://no-such-bucket/corpus", "bucket does not exist"),
        (f"s3://{KEY}:wrong@{s3.name}/corpus", "AWS_PROFILE"),
    ]:
        with pytest.raises(DiscorpusError, match=cause):
            publish(out, to)
    monkeypatch.setenv("HF_TOKEN", "hf_wrong")
    with pytest.raises(DiscorpusError, match="hf auth login"):
        publish(out, REPOSITORY)
    assert not s3.files.exists("no-such-bucket") and not hub.commits


def test_a_recipe_publishes_after_each_refresh_and_prefect_learns_no_secret(web, s3, cli, tmp_path):
    from prefect.client.orchestration import get_client

    from discorpus.pipelines.orchestration.server import prefect_server
    from discorpus.pipelines.scheduling.flows import refresh

    web.files["a.jsonl"], web.login = lines(threads(3)), "ann:HUSH"
    source = web.url.replace("//", "//ann:HUSH@") + "/a.jsonl?token=HUSH"
    (recipe := tmp_path / "recipe.toml").write_text(
        f'sources = ["{source}"]\nout = "out"\nworkers = 1\n[publish]\nto = "s3://{KEY}:{SECRET}@{s3.name}/c"\n'
    )
    with prefect_server(), get_client(sync_client=True) as client:
        refresh(str(recipe))
        stored = repr([client.read_flow_runs(), client.read_task_runs(), client.read_artifacts()])
    assert f"{web.url}/a.jsonl" in stored and f"Published release 0001 to {s3.url}/c" in stored
    told = cli("publish", "--config", recipe).stdout
    assert "already holds release 0001" in told
    for secret in ("HUSH", SECRET):
        assert_no_secret(secret, tmp_path / "out", stored, told, repr(s3.files.cat(s3.files.find(s3.url))))
