"""ConvoKit's own download, pointed at a server on the loopback interface."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from discorpus.pipelines.sources import download
from discorpus.schemas.errors import DiscorpusError

# ConvoKit has no setting for its addresses, so both look-ups are replaced before the real script runs.
REDIRECT = """
import os, types, convokit.util
config = {"cur_version": {"subreddit": 0}, "DatasetURLs": {}, "ModelURLS": {}}
convokit.util.requests.get = lambda url: types.SimpleNamespace(json=lambda: config)
convokit.util.get_subreddit_info = lambda name: os.environ["TEST_SERVER"] + f"/{name}.corpus.zip"
"""


@pytest.fixture
def answers(old_corpus, tmp_path, monkeypatch):
    """What the server does with each request in turn: whole, cut, missing or stall."""
    pytest.importorskip("convokit")
    archive = Path(shutil.make_archive(tmp_path / "served", "zip", old_corpus)).read_bytes()
    plan, finished = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = plan.pop(0)
            if answer == "stall":
                finished.wait()
                return
            self.send_response(404 if answer == "missing" else 200)
            self.send_header("Content-Length", str(len(archive)))
            self.end_headers()
            self.wfile.write(archive[:100] if answer == "cut" else archive)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        monkeypatch.setattr(download, "_SCRIPT", REDIRECT + download._SCRIPT)
        monkeypatch.setattr(download, "RETRY_SECONDS", 0)
        monkeypatch.setenv("TEST_SERVER", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        yield plan
        finished.set()
        server.shutdown()


def downloaded(tmp_path):
    return [path.name for path in (tmp_path / "downloads").iterdir() if path.suffix != ".lock"]


def test_a_cut_download_is_retried_and_a_whole_one_kept(answers, read, old_corpus, tmp_path):
    (tmp_path / "downloads" / ".subreddit-tea-partial-killed").mkdir(parents=True)
    answers += ["cut", "whole"]
    assert read("subreddit-tea") == read("subreddit-tea") == read(old_corpus)
    assert not answers
    assert downloaded(tmp_path) == ["subreddit-tea.zip"]
    assert not (tmp_path / "home").exists()


def test_an_unknown_name_is_not_retried(answers, read, tmp_path):
    answers += ["missing", "whole"]
    with pytest.raises(DiscorpusError, match=r"subreddit-Tea: .*case-sensitive"):
        read("subreddit-Tea")
    assert downloaded(tmp_path) == []


def test_a_stalled_download_is_stopped(answers, read, tmp_path, monkeypatch):
    # Importing ConvoKit would take longer than this test waits, so the same request is made without it.
    request = "import os, urllib.request; urllib.request.urlopen(os.environ['TEST_SERVER'])"
    monkeypatch.setattr(download, "_SCRIPT", request)
    monkeypatch.setattr(download, "STALL_SECONDS", 3)
    monkeypatch.setattr(download, "ATTEMPTS", 1)
    answers.append("stall")
    with pytest.raises(DiscorpusError, match="nothing arrived for 3 seconds"):
        read("subreddit-tea")
    assert not answers
    assert downloaded(tmp_path) == []
