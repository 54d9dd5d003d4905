"""A shop on mcp 1.x. Arguments: `http PORT` or `sse PORT`, or a fault: `print`, `glue`, `reworded`."""

import sys

import anyio
from mcp.server.fastmcp import Context, FastMCP
from mcp.types import SamplingMessage, TextContent
from pydantic import BaseModel

mode = sys.argv[1] if sys.argv[1:] else ""
shop = FastMCP("shop", port=int(sys.argv[2]) if sys.argv[2:] else 0, log_level="ERROR")


class Consent(BaseModel):
    agreed: bool


@shop.tool()
def price(item: str) -> dict[str, str]:
    if mode == "print":
        print("looking up", item, flush=True)
    if mode == "glue":
        print("x", end="", flush=True)
    return {"item": item, "stock": "scarce" if mode == "reworded" else "plenty"}


@shop.tool()
async def count(ctx: Context) -> str:
    for step in range(3):
        await ctx.report_progress(step + 1, 3)
        await anyio.sleep(0.2)
    return "counted"


@shop.tool()
async def buy(ctx: Context) -> str:
    answer = await ctx.elicit("Buy it?", Consent)
    return f"bought: {answer.data.agreed}"


@shop.tool()
async def slogan(ctx: Context) -> str:
    message = SamplingMessage(role="user", content=TextContent(type="text", text="A slogan, please"))
    answer = await ctx.session.create_message([message], max_tokens=20, related_request_id=ctx.request_id)
    return answer.content.text


@shop.tool()
async def linger(ctx: Context) -> str:
    await ctx.report_progress(1, 2)
    await anyio.sleep(60)
    return "too late"


@shop.tool()
async def restock(ctx: Context) -> str:
    await ctx.session.send_resource_updated("shop://stock")
    return "restocked"


@shop.resource("shop://stock")
def stock() -> str:
    return "12 kettles"


@shop._mcp_server.subscribe_resource()
async def subscribe(uri):
    pass


shop.run({"http": "streamable-http", "sse": "sse"}.get(mode, "stdio"))
