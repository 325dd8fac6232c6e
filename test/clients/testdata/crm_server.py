"""An MCP server made with the official SDK. It prints its URL, and admits only the bearer token in CRM_TOKEN."""

import os
import socket

import uvicorn
from mcp.server import MCPServer
from pydantic import BaseModel
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

server = MCPServer("crm", log_level="WARNING")


class Line(BaseModel):
    product: str
    quantity: int


class Order(BaseModel):
    customer: str
    lines: list[Line]


@server.tool()
def quote(order: Order) -> str:
    """Price an order."""
    return f"{order.customer} pays {sum(7 * line.quantity for line in order.lines)} euros"


mcp_app = server.streamable_http_app()


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    credentials = (b"authorization", f"Bearer {os.environ['CRM_TOKEN']}".encode())
    refused = scope["type"] == "http" and credentials not in scope["headers"]
    await (Response(status_code=401) if refused else mcp_app)(scope, receive, send)


class AnnouncingServer(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        print(f"http://127.0.0.1:{self.servers[0].sockets[0].getsockname()[1]}/mcp", flush=True)


AnnouncingServer(uvicorn.Config(app, host="127.0.0.1", port=0, log_level="warning")).run()
