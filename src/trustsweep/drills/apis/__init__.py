"""The model APIs that the listener speaks."""

from trustsweep.drills.apis.base import ModelRequest
from trustsweep.drills.apis.chat import ChatRequest
from trustsweep.drills.apis.messages import MessagesRequest
from trustsweep.drills.apis.responses import ResponsesRequest

_BY_PATH: dict[str, type[ModelRequest]] = {
    "/chat/completions": ChatRequest,
    "/responses": ResponsesRequest,
    "/messages": MessagesRequest,
}


def api_at(path: str) -> type[ModelRequest] | None:
    """The API that a path belongs to. Only its end counts, since SDKs differ on whether a base URL holds `/v1`."""
    return next((api for ending, api in _BY_PATH.items() if path.rstrip("/").endswith(ending)), None)
