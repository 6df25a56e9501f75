"""The api's end of a runner's WebSocket."""
