"""A package index on loopback, which serves one Python package and one npm package."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WHEEL = "greeter-1.0-py3-none-any.whl"


def _wheel():
    info, data = "greeter-1.0.dist-info", io.BytesIO()
    files = {
        "greeter.py": "WORD = 'hello'\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def _tarball():
    data = io.BytesIO()
    files = {"package.json": b'{"name": "greeter", "version": "1.0.0"}'}
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, content in {**files, "index.js": b"exports.word = 'hello';"}.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


@contextmanager
def local_index():
    """Yields the address. The Python index is under /simple, and npm's registry at the top."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            kind, body = pages.get(self.path, ("text/plain", b""))
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url, tarball = f"http://127.0.0.1:{server.server_port}", _tarball()
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(tarball).digest()).decode()
        dist = {"tarball": f"{url}/greeter.tgz", "integrity": integrity}
        versions = {"1.0.0": {"name": "greeter", "version": "1.0.0", "dist": dist}}
        listing = {"name": "greeter", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        pages = {
            "/simple/greeter/": ("text/html", f'<a href="/{WHEEL}">{WHEEL}</a>'.encode()),
            f"/{WHEEL}": ("application/zip", _wheel()),
            "/greeter": ("application/json", json.dumps(listing).encode()),
            "/greeter.tgz": ("application/gzip", tarball),
        }
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield url
        server.shutdown()
