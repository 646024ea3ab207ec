"""The official MCP client on `pagelake mcp`, for tests that are not async."""

import json
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from lake import BINARY, TIMEOUT_SECONDS

MAX_RESULT_BYTES = 40_000


class Assistant:
    def __init__(self, portal, client):
        self._portal = portal
        self.client = client

    def tools(self):
        return self._portal.call(self.client.list_tools).tools

    def start(self, tool, **arguments):
        """A future of the call's result. Cancelling it cancels the request."""
        return self._portal.start_task_soon(self.client.call_tool, tool, arguments)

    def text(self, tool, **arguments):
        """The result of a call that must succeed."""
        return self._call(tool, arguments, fails=False)

    def json(self, tool, **arguments):
        return json.loads(self.text(tool, **arguments))

    def error(self, tool, **arguments):
        """The message of a call that must fail."""
        message = self._call(tool, arguments, fails=True)
        assert message.startswith("error: "), message
        assert "\nhint: " in message, message
        return message

    def _call(self, tool, arguments, fails):
        result = self.start(tool, **arguments).result()
        [content] = result.content
        assert result.is_error == fails, content.text
        assert len(content.text.encode()) <= MAX_RESULT_BYTES
        return content.text


@contextmanager
def connected(lake, env=None, args=None, **options):
    """A client with its own server. `options` are the client's."""
    args = args or ["mcp", "--lake", str(lake.root)]
    server = StdioServerParameters(command=str(BINARY), args=args, env=env, cwd=lake.folder)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, read_timeout_seconds=TIMEOUT_SECONDS, **options)) as client,
    ):
        yield Assistant(portal, client)
