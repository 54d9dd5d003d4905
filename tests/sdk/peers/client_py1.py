"""An mcp 1.x client. Arguments: a URL, or a command. Prints all that it learns as JSON."""

import json
import os
import sys
import time
from datetime import timedelta

import anyio
from mcp import ClientSession, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamablehttp_client

seen = {"progress": [], "progress_times": []}


async def sample(context, params):
    return types.CreateMessageResult(
        role="assistant", content=types.TextContent(type="text", text="Boil on"), model="m"
    )


async def elicit(context, params):
    return types.ElicitResult(action="accept", content={"agreed": True})


async def on_progress(progress, total, message):
    seen["progress"].append(progress)
    seen["progress_times"].append(time.monotonic())


async def shop(session, updated):
    for name, arguments in [("price", {"item": "kettle"}), ("count", {}), ("buy", {}), ("slogan", {})]:
        seen[name] = (await session.call_tool(name, arguments, progress_callback=on_progress)).model_dump(mode="json")
    await session.subscribe_resource("shop://stock")
    await session.call_tool("restock")
    with anyio.fail_after(5):
        await updated.wait()
    request_id = session._request_id
    with anyio.CancelScope() as scope:

        async def leave(*_):
            scope.cancel()

        await session.call_tool("linger", progress_callback=leave)
    params = types.CancelledNotificationParams(requestId=request_id, reason="the user left")
    await session.send_notification(types.ClientNotification(types.CancelledNotification(params=params)))
    seen["stock"] = (await session.read_resource("shop://stock")).model_dump(mode="json")


async def main(target):
    updated = anyio.Event()

    async def on_message(message):
        if isinstance(getattr(message, "root", None), types.ResourceUpdatedNotification):
            updated.set()

    if target[0].startswith("http"):
        transport = (sse_client if target[0].endswith("/sse") else streamablehttp_client)(target[0])
    else:
        transport = stdio_client(StdioServerParameters(command=target[0], args=target[1:]))
    patience = timedelta(seconds=float(os.environ.get("PATIENCE", "30")))
    callbacks = {"sampling_callback": sample, "elicitation_callback": elicit, "message_handler": on_message}
    async with transport as streams, ClientSession(*streams[:2], **callbacks) as session:
        await session.initialize()
        session._session_read_timeout_seconds = patience
        seen["tools"] = [tool.name for tool in (await session.list_tools()).tools]
        if "echo" in seen["tools"]:
            seen["echo"] = (await session.call_tool("echo", {"message": "é\u2028"})).model_dump(mode="json")
        else:
            await shop(session, updated)
        print(json.dumps(seen))


# This SDK raises if a message arrives while it closes. What was printed by then is what counts.
try:
    anyio.run(main, sys.argv[1:])
except* anyio.BrokenResourceError:
    pass
