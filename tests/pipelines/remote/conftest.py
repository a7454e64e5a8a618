"""Every client here has a loopback endpoint and dummy credentials, so that none looks for a real service."""

import asyncio
import os
import shutil
import socket
import subprocess
import time
import uuid
from types import SimpleNamespace

import fsspec
import httpx
import pytest
from filelock import FileLock
from platformdirs import user_cache_path

from discorpus.pipelines.remote import attempts
from tests.pipelines.posts import quick
from tests.pipelines.remote.servers import TOKEN, Hub, Site, serving

KEY, SECRET = "dummy-key", "dummy/Secret+Key"
NOWHERE = "http://127.0.0.1:9"


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("AWS_", "GOOGLE_", "FSSPEC_")):
            monkeypatch.delenv(name)
    settings = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": NOWHERE,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "STORAGE_EMULATOR_HOST": NOWHERE,
        "NO_GCE_CHECK": "true",
        "GCSFS_NO_TELEMETRY": "true",
        "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",  # It asks Google for the kind of bucket, by gRPC.
        "HF_TOKEN": TOKEN,
        "no_proxy": "127.0.0.1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setitem(fsspec.config.conf, "gs", {"token": "anon", "endpoint_url": NOWHERE})
    point_hub_at(NOWHERE, monkeypatch)
    monkeypatch.setattr(attempts, "time", SimpleNamespace(sleep=lambda seconds: None))


def point_hub_at(url, monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setenv("HF_ENDPOINT", url)
    monkeypatch.setenv("HF_HUB_DISABLE_XET", "1")
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)


@pytest.fixture
def quick_build(tmp_path, monkeypatch):
    return quick.builder(tmp_path, monkeypatch)


@pytest.fixture
def web():
    with serving(site := Site()) as site.url:
        yield site


@pytest.fixture
def hub(monkeypatch):
    """Its large files are at a second address, as the real hub's are."""
    with serving(site := Hub()) as site.url, serving(site) as site.store_url:
        point_hub_at(site.url, monkeypatch)
        yield site


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def minio_program():
    """From the PATH, or else conda-forge's build, which is installed once into the user's cache."""
    from rattler import install, solve

    async def fetch():
        await install(await solve(["conda-forge"], ["minio-server"]), folder, show_progress=False)

    folder = user_cache_path("discorpus", ensure_exists=True) / "minio-for-tests"
    with FileLock(folder.with_suffix(".lock")):
        if not (found := shutil.which("minio") or shutil.which("minio", path=folder / "bin")):
            asyncio.run(fetch())
    return found or folder / "bin" / "minio"


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    pytest.importorskip("s3fs", reason="needs the buckets extra")
    folder, address = tmp_path_factory.mktemp("minio"), f"127.0.0.1:{free_port()}"
    settings = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(folder)}
    settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    command = [minio_program(), "server", "--quiet", "--address", address, folder / "data"]
    with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                assert server.poll() is None
                try:
                    if httpx.get(f"http://{address}/minio/health/cluster", trust_env=False).is_success:
                        break
                except httpx.TransportError:
                    pass
                time.sleep(0.2)
            yield f"http://{address}"
        finally:
            server.kill()


@pytest.fixture
def s3(minio, monkeypatch):
    """A new bucket on a real S3 server."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", minio)
    monkeypatch.setitem(fsspec.config.conf, "s3", {"endpoint_url": minio})
    files, name = fsspec.filesystem("s3", use_listings_cache=False), uuid.uuid4().hex
    files.mkdir(name)
    return SimpleNamespace(url=f"s3://{name}", files=files, name=name)


@pytest.fixture
def gs(monkeypatch):
    """A bucket on an emulator of Google's API."""
    pytest.importorskip("gcsfs", reason="needs the buckets extra")
    from gcp_storage_emulator.server import create_server

    server = create_server("127.0.0.1", port := free_port(), in_memory=True, default_bucket="dumps")
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", url := f"http://127.0.0.1:{port}")
    monkeypatch.setitem(fsspec.config.conf, "gs", {"token": "anon", "endpoint_url": url})
    server.start()
    yield SimpleNamespace(
        url="gs://dumps", files=fsspec.filesystem("gs", use_listings_cache=False), name="dumps"
    )
    server.stop()
