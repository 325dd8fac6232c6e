"""Serves a page with a script, a picture, an echo and a WebSocket on port 8000. /visits lists the paths asked for."""

import base64
import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PAGE = """<!doctype html><h1>Inside</h1>
<script>document.title = "inline"</script><script type="module" src="app.js"></script>"""
FILES = {
    "/": ("text/html", PAGE),
    "/app.js": ("text/javascript", 'document.querySelector("h1").append(", with its script")'),
    "/picture.svg": ("image/svg+xml", '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'),
}
visits = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.path == "/visits":
            return self.reply("application/json", json.dumps(visits))
        visits.append(self.path)
        if self.path == "/socket":
            return self.echo_one_message()
        self.reply(*FILES.get(self.path.partition("?")[0], ("text/plain", "")))

    def do_POST(self):
        visits.append(self.path)
        self.reply("text/plain", self.rfile.read(int(self.headers["Content-Length"])).decode())

    def reply(self, media_type, text):
        self.send_response(200)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", len(text))
        # Sandchain must drop these: they ask for its origin, and for any page to be let in.
        self.send_header("Content-Security-Policy", "sandbox allow-scripts allow-forms allow-same-origin")
        self.send_header("Access-Control-Allow-Origin", "*")
        self.end_headers()
        self.wfile.write(text.encode())

    def echo_one_message(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        digest = hashlib.sha1(key.encode()).digest()
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(digest).decode())
        self.end_headers()
        length, mask = self.rfile.read(2)[1] & 0x7F, self.rfile.read(4)
        self.wfile.write(bytes([0x81, length, *(b ^ mask[i % 4] for i, b in enumerate(self.rfile.read(length)))]))
        self.close_connection = True


ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
