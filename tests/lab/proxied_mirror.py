"""Runs on a test host: a stand-in for a repository that can be reached only through the proxy."""

import http.server


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if "tinyproxy" not in self.headers.get("Via", ""):
            return self.send_error(403)
        return super().do_GET()


if __name__ == "__main__":
    http.server.ThreadingHTTPServer(("127.0.0.1", 8083), Handler).serve_forever()
