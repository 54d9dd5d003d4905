"""An mcp 2.x client of either era. Arguments: a URL, or a command. Prints all that it learns as JSON."""

import json
import sys
import time

import anyio
from mcp import Client, StdioServerParameters, types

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


async def shop(client):
    for name, arguments in [("price", {"item": "kettle"}), ("count", {}), ("buy", {}), ("slogan", {})]:
        seen[name] = (await client.call_tool(name, arguments, progress_callback=on_progress)).model_dump(mode="json")
    if client.protocol_version >= "2026":
        async with client.listen(resource_subscriptions=["shop://stock"]) as subscription:
            await client.call_tool("restock")
            with anyio.fail_after(5):
                seen["update"] = repr(await anext(aiter(subscription)))
    with anyio.CancelScope() as scope:

        async def leave(*_):
            scope.cancel()

        await client.call_tool("linger", progress_callback=leave)
    seen["stock"] = (await client.read_resource("shop://stock")).model_dump(mode="json")


async def main(target):
    server = target[0] if target[0].startswith("http") else StdioServerParameters(command=target[0], args=target[1:])
    async with Client(server, sampling_callback=sample, elicitation_callback=elicit, read_timeout_seconds=30) as client:
        seen["version"] = client.protocol_version
        seen["tools"] = [tool.name for tool in (await client.list_tools()).tools]
        if "echo" in seen["tools"]:
            seen["echo"] = (await client.call_tool("echo", {"message": "é\u2028"})).model_dump(mode="json")
        else:
            await shop(client)
    print(json.dumps(seen))


anyio.run(main, sys.argv[1:])
