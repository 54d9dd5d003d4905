"""A server on mcp 1.x that closes a call's stream, so that the client must resume it. Argument: `PORT`."""

import sys

import anyio
from mcp.server.fastmcp import Context, FastMCP
from mcp.server.streamable_http import EventMessage, EventStore


class KeptEvents(EventStore):
    """An event's id is its place in the list."""

    def __init__(self):
        self.events = []

    async def store_event(self, stream_id, message):
        self.events.append((stream_id, message))
        return str(len(self.events) - 1)

    async def replay_events_after(self, last_event_id, send_callback):
        last = int(last_event_id)
        resumed, _ = self.events[last]
        for number, (stream_id, message) in enumerate(self.events):
            if number > last and stream_id == resumed and message is not None:
                await send_callback(EventMessage(message, str(number)))
        return resumed


kitchen = FastMCP("kitchen", port=int(sys.argv[1]), log_level="ERROR", event_store=KeptEvents(), retry_interval=50)


@kitchen.tool()
async def brew(ctx: Context) -> str:
    """Brews tea."""
    # The SDK sends the first event, whose id the client resumes from, in another task.
    await anyio.sleep(0.5)
    await ctx.close_sse_stream()
    await anyio.sleep(0.5)
    return "brewed"


kitchen.run("streamable-http")
