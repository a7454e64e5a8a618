"""A web server and a mock of the hub's API, on loopback. Both count what they serve."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, unquote, urlsplit

TOKEN = "hf_dummyTokenForTests"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.place, self.query = unquote(urlsplit(self.path).path), urlsplit(self.path).query
        self.server.site.requests.append((self.command, self.place))
        self.server.site.answer(self)

    do_GET = do_HEAD = do_POST = do_PUT = respond

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def reply(self, status, data=b"", headers=None, cut=None):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(data)} | (headers or {})).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data[:cut])
        self.close_connection |= cut is not None

    def log_message(self, *_):
        pass


class Site:
    def __init__(self):
        self.files, self.requests, self.served = {}, [], 0
        self.has_ranges = self.has_head = self.has_etag = self.has_length = True
        self.most_bytes = None  # of one response, after which the connection drops
        self.login = self.signature = None
        self.before_sending = lambda: None  # It can return a status to fail with.

    def answer(self, request):
        given = request.headers.get("Authorization", "").removeprefix("Basic ")
        name = request.place.lstrip("/")
        inside = {each.removeprefix(name) for each in self.files if each.startswith(name)}
        if self.login and base64.b64decode(given).decode() != self.login:
            request.reply(401)
        elif self.signature not in (None, request.query) or (request.command == "HEAD" and not self.has_head):
            request.reply(403)
        elif name in self.files:
            self.send_file(request, lambda: self.files[name])
        elif inside and request.place.endswith("/"):
            links = {"../", "?C=N;O=D", *(quote("".join(each.partition("/")[:2])) for each in inside)}
            page = "".join(f'<a href="{link}">a file</a>' for link in links)
            request.reply(200, page.encode(), {"Content-Type": "text/html"})
        elif any(each.startswith("/") for each in inside):
            request.reply(301, headers={"Location": f"{quote(request.place)}/"})
        else:
            request.reply(404)

    def send_file(self, request, contents):
        if request.command == "GET" and (status := self.before_sending()):
            return request.reply(status)
        data, status, cut = contents(), 200, self.most_bytes
        headers = {"ETag": f'"{hashlib.md5(data).hexdigest()}"' if self.has_etag else None}
        if self.has_ranges and (wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers["Range"] or "")):
            start, end = int(wanted[1]), min(int(wanted[2]) + 1, len(data))
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(data)}"
            data, status = data[start:end], 206 if start < end else 416
        if not self.has_length:
            headers["Content-Length"], cut = None, cut or len(data)
        self.served += len(data[:cut]) * (request.command == "GET")
        return request.reply(status, data, headers, cut)


class Hub(Site):
    """The routes that huggingface_hub uses to read and write a dataset, with Git LFS for Parquet."""

    def __init__(self):
        super().__init__()
        self.commits, self.is_private, self.objects, self.uploads = {}, {}, {}, []
        self.before_writing = lambda: None

    def add(self, repository, files, private=True):
        self.commits.setdefault(repository, []).append(files)
        self.is_private[repository] = private

    def answer(self, request):
        if request.place.startswith("/store/"):
            return self._store(request)
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return request.reply(401, {"error": "Invalid credentials in Authorization header"})
        if request.place == "/api/validate-yaml":
            return request.reply(200, {})
        if request.place == "/api/repos/create":
            asked = json.loads(request.body)
            name = f"{asked['organization']}/{asked['name']}"
            status = 409 if name in self.commits else 200
            if status == 200:
                self.add(name, {".gitattributes": b"*.parquet"}, asked.get("visibility") == "private")
            return request.reply(status, {"url": f"{self.url}/datasets/{name}"})
        route = r"(?:/api)?/datasets/([^/]+/[^/]+?)(?:\.git)?(?:/([\w-]+)/([^/]+)/?(.*))?"
        if not (found := re.fullmatch(route, request.place)) or found[1] not in self.commits:
            return request.reply(404, {"error": "Repository not found"}, {"X-Error-Code": "RepoNotFound"})
        name, verb, revision, path = found.groups("")
        history = self.commits[name]
        files = history[int(revision, 16) - 1] if len(revision) == 40 else history[-1]
        return getattr(self, f"_{verb.replace('-', '_') or 'revision'}")(request, name, files, path)

    def _revision(self, request, name, files, path):
        head = f"{len(self.commits[name]):040x}"
        request.reply(200, {"id": name, "sha": head, "private": self.is_private[name]})

    def _tree(self, request, name, files, path):
        is_recursive = "recursive=true" in request.query.lower()
        entries = [
            entry
            for each, entry in self._entries(files).items()
            if (each.startswith(f"{path}/".lstrip("/")) if is_recursive else each.rpartition("/")[0] == path)
        ]
        if entries or not path:
            request.reply(200, entries)
        else:
            request.reply(404, headers={"X-Error-Code": "EntryNotFound"})

    def _paths_info(self, request, name, files, path):
        wanted = parse_qs(request.body.decode())["paths"]
        request.reply(200, [entry for each, entry in self._entries(files).items() if each in wanted])

    def _resolve(self, request, name, files, path):
        if path not in files:
            return request.reply(404, headers={"X-Error-Code": "EntryNotFound"})
        if not path.endswith(".parquet"):
            return self.send_file(request, lambda: files[path])
        self.objects[key := hashlib.sha256(files[path]).hexdigest()] = files[path]
        return request.reply(302, headers={"Location": f"{self.store_url}/store/{key}?Signature=SIGNED"})

    def _store(self, request):
        key = request.place.removeprefix("/store/")
        if "Authorization" in request.headers:
            return request.reply(400)
        if request.command != "PUT":
            return self.send_file(request, lambda: self.objects[key])
        if status := self.before_writing():
            return request.reply(status)
        self.objects[key] = request.body
        self.uploads.append(key)
        return request.reply(200)

    def _preupload(self, request, name, files, path):
        paths = [each["path"] for each in json.loads(request.body)["files"]]
        modes = {each: "lfs" if each.endswith(".parquet") else "regular" for each in paths}
        request.reply(
            200, {"files": [{"path": p, "uploadMode": modes[p], "shouldIgnore": False} for p in paths]}
        )

    def _info(self, request, name, files, path):
        objects = json.loads(request.body)["objects"]
        for each in objects:  # It asks for every one, so that the client alone decides what is sent.
            each["actions"] = {"upload": {"href": f"{self.store_url}/store/{each['oid']}?Signature=SIGNED"}}
        request.reply(200, {"transfer": "basic", "objects": objects})

    def _commit(self, request, name, files, path):
        files, history = dict(files), self.commits[name]
        header, *changes = map(json.loads, request.body.splitlines())
        if status := self.before_writing():
            return request.reply(status)
        if int(header["value"]["parentCommit"], 16) != len(history):
            return request.reply(412, {"error": "A commit has happened since"})
        for kind, change in ((each["key"], each["value"]) for each in changes):
            if kind == "deletedFile":
                del files[change["path"]]
            else:
                is_large = kind == "lfsFile"
                files[change["path"]] = (
                    self.objects[change["oid"]] if is_large else base64.b64decode(change["content"])
                )
        history.append(files)
        head = f"{len(history):040x}"
        return request.reply(
            200, {"commitUrl": f"{self.url}/datasets/{name}/commit/{head}", "commitOid": head}
        )

    def _entries(self, files):
        entries = {}
        for path, data in files.items():
            entries[path] = {
                "type": "file",
                "path": path,
                "size": len(data),
                "oid": hashlib.sha1(data).hexdigest(),
            }
            if path.endswith(".parquet"):
                digest = hashlib.sha256(data).hexdigest()
                entries[path]["lfs"] = {"oid": digest, "size": len(data), "pointerSize": 130}
            while path := path.rpartition("/")[0]:
                entries[path] = {"type": "directory", "path": path, "oid": "0" * 40}
        return entries


@contextmanager
def serving(site):
    """Yield the site's address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.site = site
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
