"""The same shop on mcp 2.x. Arguments: `http PORT`, or `reworded`."""

import sys
from typing import Annotated

import anyio
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve, Sample
from mcp.types import CreateMessageResult, SamplingMessage, TextContent
from pydantic import BaseModel

mode = sys.argv[1] if sys.argv[1:] else ""
shop = MCPServer("shop", version="1.0", log_level="ERROR")


class Consent(BaseModel):
    agreed: bool


def ask_consent() -> Elicit[Consent]:
    return Elicit("Buy it?", Consent)


def ask_slogan() -> Sample:
    message = SamplingMessage(role="user", content=TextContent(type="text", text="A slogan, please"))
    return Sample([message], max_tokens=20)


@shop.tool()
def price(item: str) -> dict[str, str]:
    return {"item": item, "stock": "scarce" if mode == "reworded" else "plenty"}


@shop.tool()
async def count(ctx: Context) -> str:
    for step in range(3):
        await ctx.report_progress(step + 1, 3)
        await anyio.sleep(0.2)
    return "counted"


@shop.tool()
def buy(consent: Annotated[Consent, Resolve(ask_consent)]) -> str:
    return f"bought: {consent.agreed}"


@shop.tool()
def slogan(answer: Annotated[CreateMessageResult, Resolve(ask_slogan)]) -> str:
    return answer.content.text


@shop.tool()
async def linger(ctx: Context) -> str:
    await ctx.report_progress(1, 2)
    await anyio.sleep(60)
    return "too late"


@shop.tool()
async def restock(ctx: Context) -> str:
    await ctx.notify_resource_updated("shop://stock")
    return "restocked"


@shop.resource("shop://stock")
def stock() -> str:
    return "12 kettles"


if mode == "http":
    shop.run("streamable-http", port=int(sys.argv[2]))
else:
    shop.run()
