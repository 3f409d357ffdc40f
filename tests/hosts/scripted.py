"""A scripted model. One script serves every host: its steps are put into the protocol and tools of whoever asks."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

PORT = 8400
SUMMARY = "Some work was done."
_ids = count(1)


@dataclass
class Say:
    text: str


@dataclass
class Shell:
    command: str
    timeout: float = 120
    tokens: int = 100  # of context to report; a large number makes the host compact


@dataclass
class Write:
    path: Path
    content: str


@dataclass
class Call:
    """A tool by the host's own name for it."""

    name: str
    arguments: object


@dataclass
class Fail:
    """An HTTP error, for this request and all that follow until the script is replaced."""

    status: int
    retry_after: int = 1
    error: dict | None = None  # in place of the usual body


class Break:
    """A reply that the server breaks off with an error, for this request and all that follow."""


class Hang:
    """No answer, for as long as the test lasts."""


def strings(value):
    if isinstance(value, dict):
        value = [inner for key, inner in value.items() if key not in ("type", "cache_control")]
    if isinstance(value, list):
        return "\n".join(filter(None, map(strings, value)))
    return value if isinstance(value, str) else ""


class Request:
    """`text` is all that the model was shown, `system` its system prompt, `results` the output of its tools."""

    def __init__(self, body):
        self.body = body
        self.messages = body.get("messages") or body["input"]
        self.text = strings(self.messages)
        leading = [m for m in self.messages[:3] if m.get("role") == "system"]
        self.system = strings([body.get("system"), body.get("instructions"), leading])
        blocks = [b for m in self.messages if isinstance(m.get("content"), list) for b in m["content"]]
        self.results = [
            strings(item.get("output") or item.get("content"))
            for item in [*self.messages, *blocks]
            if item.get("role") == "tool" or item.get("type", "").endswith(("tool_result", "_call_output"))
        ]


def anthropic(step, tokens):
    if isinstance(step, Shell):
        step = Call("Bash", {"command": step.command, "timeout": int(step.timeout * 1000)})
    if isinstance(step, Write):
        step = Call("Write", {"file_path": str(step.path), "content": step.content})
    if isinstance(step, Call):
        start = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": step.name, "input": {}}
        rest, reason = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}, "tool_use"
    else:
        start, rest, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}, "end_turn"
    usage = {"input_tokens": tokens, "output_tokens": 20}
    message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
    yield "message_start", {"message": {**message, "content": [], "usage": usage}}
    yield "content_block_start", {"index": 0, "content_block": start}
    yield "content_block_delta", {"index": 0, "delta": rest}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": reason}, "usage": usage}
    yield "message_stop", {}


def responses(step, tokens):
    if isinstance(step, Shell):
        arguments = {"cmd": step.command, "yield_time_ms": int(min(step.timeout, 30) * 1000)}
        wait = "r = await tools.write_stdin({session_id: r.session_id, yield_time_ms: 120000}); out += r.output"
        poll = f"while (r.session_id) {{ {wait} }}" if step.timeout > 30 else ""
        start = f"let r = await tools.exec_command({json.dumps(arguments)}), out = r.output"
        step = Call("exec", f'// @exec: {{"yield_time_ms": 150000}}\n{start}\n{poll}\ntext(out)')
    if isinstance(step, Write):
        added = "".join(f"+{line}\n" for line in step.content.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {step.path}\n{added}*** End Patch"
        step = Call("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")
    if isinstance(step, Call):
        item = {"type": "custom_tool_call", "call_id": f"call_{next(_ids)}", "name": step.name, "input": step.arguments}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]}
    response = {"id": f"resp_{next(_ids)}"}
    usage = {"input_tokens": tokens, "output_tokens": 20, "total_tokens": tokens + 20}
    yield "response.created", {"response": response}
    yield "response.output_item.done", {"item": item}
    yield "response.completed", {"response": {**response, "usage": usage}}


def completions(step, tokens):
    if isinstance(step, Shell):
        step = Call("bash", {"command": step.command, "timeout": int(step.timeout * 1000)})
    if isinstance(step, Write):
        step = Call("write", {"filePath": str(step.path), "content": step.content})
    if isinstance(step, Call):
        function = {"name": step.name, "arguments": json.dumps(step.arguments)}
        calls = [{"index": 0, "id": f"call_{next(_ids)}", "type": "function", "function": function}]
        delta, reason = {"tool_calls": calls}, "tool_calls"
    else:
        delta, reason = {"content": step.text}, "stop"
    usage = {"prompt_tokens": tokens, "completion_tokens": 20}
    yield "chunk", {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}], "usage": usage}


PROTOCOLS = {"/v1/messages": anthropic, "/v1/responses": responses, "/v1/chat/completions": completions}
ERRORS = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error", 500: "api_error"}


class Model(ThreadingHTTPServer):
    """Each request takes the next step: one of the classes above, or a function from the request to one."""

    def __init__(self, listener):
        super().__init__(("127.0.0.1", PORT), Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        listener.bind(("127.0.0.1", PORT))
        listener.listen()
        self.closing = threading.Event()
        self.play([])
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def play(self, steps):
        self.steps, self.requests, self.summaries = list(steps), [], 0

    def step_for(self, request):
        if "title generator" in request.text:
            return Say("A title")
        last = strings(request.messages[-1])
        if re.search("CHECKPOINT COMPACTION|create a detailed summary|anchored summary", last):
            self.summaries += 1
            return Say(f"<summary>{SUMMARY}</summary>")
        self.requests.append(request)
        step = self.steps.pop(0) if self.steps else Say("I have nothing more to do.")
        if isinstance(step, Fail | Break):
            self.steps.insert(0, step)
        return step(request) if callable(step) else step

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"] or 0))
        protocol = PROTOCOLS.get(self.path.partition("?")[0])
        if not protocol:
            return self.send_error(404)
        step = self.server.step_for(Request(json.loads(body)))
        if isinstance(step, Hang):
            return self.server.closing.wait()
        if isinstance(step, Fail):
            error = step.error or {"type": ERRORS[step.status], "message": "The script says no."}
            body = json.dumps({"type": "error", "error": error})
            return self.send(step.status, "application/json", body, step.retry_after)
        if isinstance(step, Break):
            events = list(protocol(Say("I was about to"), 100))[:-2]
            events.append(("error", {"error": {"type": "api_error", "message": "Internal server error"}}))
        else:
            events = protocol(step, getattr(step, "tokens", 100))
        stream = "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events)
        self.send(200, "text/event-stream", stream)

    def send(self, status, kind, body, retry_after=1):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("content-type", kind)
            self.send_header("retry-after", str(retry_after))
            self.send_header("content-length", str(len(body.encode())))
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
