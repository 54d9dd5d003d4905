"""Real mcp 1.x servers that a host cannot tell apart: none answers. The argument picks the reason."""

import io
import json
import os
import sys
import time

import anyio
from mcp.server.fastmcp import FastMCP
from mcp.server.stdio import stdio_server

reason = sys.argv[1]
server = FastMCP("quiet", log_level="CRITICAL")._mcp_server


class Output:
    async def write(self, line):
        body = line.rstrip("\n")
        sys.stdout.write(f"Content-Length: {len(body)}\r\n\r\n{body}" if reason == "headers" else line)

    async def flush(self):
        if reason != "unflushed":
            sys.stdout.flush()


def messages():
    for line in sys.stdin.buffer:
        if reason == "headers":
            if line.startswith(b"Content-Length:"):
                sys.stdin.buffer.readline()
                yield sys.stdin.buffer.read(int(line.split(b":")[1])).decode()
        elif reason == "probe" and json.loads(line).get("method") == "server/discover":
            os._exit(1)
        else:
            yield line.decode()
    time.sleep(0.3)


class Input(io.TextIOBase):
    lines = messages()

    def readline(self):
        return next(self.lines, "")


async def main():
    async with stdio_server(anyio.wrap_file(Input()), Output()) as streams:
        await server.run(*streams, server.create_initialization_options())


if reason == "stuck" or (reason == "environment" and "SHOP_REGION" not in os.environ):
    time.sleep(600)
anyio.run(main)
