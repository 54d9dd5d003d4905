"""A server with one tool. With --noisy it prints to stdout, and with --heavy its answer differs."""

import json
import sys

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "scale", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "weigh", "description": "Weighs it.", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "9 kg" if "--heavy" in sys.argv else "1 kg"}]},
}

if "--noisy" in sys.argv:
    print("warming up", flush=True)

for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = RESULTS.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
