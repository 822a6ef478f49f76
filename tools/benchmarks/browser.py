"""Headless Chromium, through playwright-core, and a WebSocket that never listens."""
import json
import os
import shutil
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from peers import ROOT

MODULES = ROOT / "build" / "browser" / "node_modules"


class Browser:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            ["node", Path(__file__).with_suffix(".js"), shutil.which("chromium") or "chromium"],
            text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env={**os.environ, "NODE_PATH": str(MODULES)})

    def run(self, code: str) -> Any:
        assert self.process.stdout
        print(json.dumps(code), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer.get("result")

    def open(self, url: str) -> "Page":
        return Page(self, self.run(f"open({json.dumps(url)})"))

    def close(self) -> None:
        """Fails if any page has had a script error."""
        errors = self.run("errors")
        self.process.communicate(timeout=30)
        assert errors == [], errors


class Page:
    """Has the methods of Playwright's Page."""

    def __init__(self, browser: Browser, number: int) -> None:
        self.browser, self.number = browser, number

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            return self.browser.run(f"pages[{self.number}].{method}(...{json.dumps(arguments)})"
                                    ".then(result => result?.url ? null : result)")
        return call

    def shows(self, selector: str, text: str) -> None:
        self.waitForSelector(f"{selector}:has-text({json.dumps(text, ensure_ascii=False)})")

    def key(self, key: str) -> None:
        getattr(self, "keyboard.press")(key)


def stalled_page(url: str) -> socket.socket:
    address = urlsplit(url)
    page = socket.socket()
    page.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    page.connect((address.hostname, address.port))
    page.sendall(f"GET / HTTP/1.1\r\nHost: {address.netloc}\r\nConnection: Upgrade\r\n"
                 "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                 "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode())
    return page
