"""Runs on a test host: the stand-in repositories behind a password, failing the first requests for each package."""

import base64
import functools
import http.server
from collections import Counter

LOGIN = "Basic " + base64.b64encode(b"ops:hunter2").decode()
requests = Counter()


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] != LOGIN:
            return self.send_error(401)
        requests[self.path] += 1
        # apt itself tries four times.
        failures = 4 if "doca-ofed_" in self.path else 1 if self.path.endswith(".gpg") else 0
        return self.send_error(503) if requests[self.path] <= failures else super().do_GET()


if __name__ == "__main__":
    http.server.HTTPServer(("127.0.0.1", 8081), functools.partial(Handler, directory="/srv/lab/mirror")).serve_forever()
