"""Messages between parent and child: a length, then that many bytes of JSON."""

from json import dumps, loads  # bound now, since the code under test may patch the module
from typing import IO, Any


def encode(message: dict[str, Any]) -> bytes:
    body = dumps(message, separators=(",", ":")).encode()
    return len(body).to_bytes(8) + body


def send(stream: IO[bytes], encoded: bytes) -> None:
    stream.write(encoded)
    stream.flush()


def receive(stream: IO[bytes], limit: float = float("inf")) -> dict[str, Any]:
    """The next message. Raises EOFError at the end, OverflowError past `limit` bytes and ValueError on rubbish."""
    header = stream.read(8)
    if len(header) < 8:
        raise EOFError
    size = int.from_bytes(header)
    if size > limit:
        raise OverflowError
    message = loads(stream.read(size))
    if not isinstance(message, dict):
        raise ValueError("a message must be an object")
    return message
