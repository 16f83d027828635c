"""An OpenAI-compatible server on loopback whose replies a test writes.

    with ScriptedServer() as server:
        hawkdove.run(base_url=server.url, ...)

A script takes a `Request` and returns a dict (the model's JSON), a str (the model's text) or a `Response`.
Run as a program, with a latency in seconds, it prints its address and serves `disagree` until killed.
"""

import json
import random
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 500, "completion_tokens": 40}


@dataclass
class Request:
    body: dict
    headers: dict
    number: int

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def step(self):
        return self.body["response_format"]["json_schema"]["name"]

    @property
    def properties(self):
        return self.body["response_format"]["json_schema"]["schema"]["properties"]


@dataclass
class Response:
    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})
    delay: float = 0


def completion(content, finish="stop", refusal=None, usage=USAGE):
    text = json.dumps(content) if isinstance(content, dict) else content
    choice = {"message": {"role": "assistant", "content": text, "refusal": refusal}, "finish_reason": finish}
    return Response(body={"model": "scripted", "choices": [choice], "usage": usage})


def failure(status, code=None, message="Something went wrong."):
    return Response(status, {"error": {"message": message, "code": code}})


def fill(request, seed=None, **given):
    """A valid answer: choices drawn by the prompt (or ``seed``), and texts that name this one request."""
    draw = random.Random(request.prompt if seed is None else seed)
    answer = {
        key: draw.choice(kind["enum"]) if "enum" in kind else f"<{request.step} {request.number}>"
        for key, kind in request.properties.items()
    }
    return answer | {key: value for key, value in given.items() if key in answer}


def disagree(request):
    """Hawks raise and the others hold, so that a debate takes every round."""
    hawk = "Your outlook: Strong Hawkish" in request.prompt
    reason = "Prices and employment point this way, and the district reports agree. " * 4
    return fill(request, label="Raise" if hawk else "Hold", justification=reason)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        size = int(self.headers["content-length"])
        if len(body := self.rfile.read(size)) < size:
            return
        with server.lock:
            server.count += 1
            server.active += 1
            server.most_active = max(server.most_active, server.active)
            request = Request(json.loads(body), {k.lower(): v for k, v in self.headers.items()}, server.count)
            if server.keep:
                server.requests.append(request)
        response = server.script(request)
        response = response if isinstance(response, Response) else completion(response)
        time.sleep(server.latency + response.delay)
        with server.lock:
            server.active -= 1
        payload = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
        self.send_response(response.status)
        headers = {"content-type": "application/json", "content-length": len(payload), **response.headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script=fill, latency=0.0, keep=True):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.latency, self.keep = script, latency, keep
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.lock = [], threading.Lock()
        self.count = self.active = self.most_active = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # killed clients hang up
            super().handle_error(request, client_address)


if __name__ == "__main__":
    server = ScriptedServer(disagree, float(sys.argv[1]), keep=False)
    print(server.url, flush=True)
    server.serve_forever()
