import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        wanted = self.headers.get("Range")
        server.requests.append((self.path, wanted))
        if server.replies:
            status, headers, body = server.replies.pop(0)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(body)
        body = server.files.get(self.path.lstrip("/"))
        if body is None:
            return self.send_error(404)
        start = int(wanted[6:-1]) if wanted and server.ranges else 0
        if start >= len(body):
            return self.send_error(416)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body) - start))
        self.end_headers()
        self.wfile.write(body[start:][: server.cuts.pop(0) if server.cuts else None])

    def log_message(self, *args):
        pass


@pytest.fixture
def mirror(monkeypatch):
    """A loopback mirror. It gives any `replies`, then `files`, broken off after `cuts` bytes."""
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.requests, server.cuts, server.ranges = {}, [], [], True
    server.replies = []
    server.url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("BLOCKID_MIRROR", server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("blockid.data.download._PAUSE_SECONDS", 0)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def noise_images():
    """Makes a set of random pixels with Causal3DIdent's latents."""
    from blockid.data.causal3dident import FACTORS, sample_latents
    from blockid.data.images import ImageSet

    def make(n=70, size=16):
        classes, latents = sample_latents(n)
        pixels = np.random.default_rng(0).integers(256, size=(n, 3, size, size), dtype=np.uint8)
        mean, std = (0.4, 0.3, 0.2), (0.25, 0.2, 0.3)
        return ImageSet(pixels, latents, classes, FACTORS, "noise", mean, std)

    return make
