"""An OAuth server that agrees to everything, in front of an mcp 1.x server. Arguments: the port, and the resource."""

import sys

import uvicorn
from mcp.server.fastmcp import FastMCP
from starlette.responses import JSONResponse

origin, resource = f"http://127.0.0.1:{sys.argv[1]}", sys.argv[2]
inner = FastMCP("guarded", log_level="ERROR").streamable_http_app()
PAGES = {
    "/.well-known/oauth-protected-resource": {"resource": resource, "authorization_servers": [origin]},
    "/.well-known/oauth-authorization-server": {
        "issuer": origin,
        "authorization_endpoint": f"{origin}/authorize",
        "token_endpoint": f"{origin}/token",
        "response_types_supported": ["code"],
    },
    "/token": {"access_token": "granted-0123456789", "token_type": "Bearer"},
}


async def app(scope, receive, send):
    if scope.get("path") in PAGES:
        await JSONResponse(PAGES[scope["path"]])(scope, receive, send)
    elif scope["type"] == "http" and (b"authorization", b"Bearer granted-0123456789") not in scope["headers"]:
        challenge = f'Bearer resource_metadata="{origin}/.well-known/oauth-protected-resource"'
        await JSONResponse({}, 401, {"WWW-Authenticate": challenge})(scope, receive, send)
    else:
        await inner(scope, receive, send)


uvicorn.run(app, port=int(sys.argv[1]), log_level="error")
