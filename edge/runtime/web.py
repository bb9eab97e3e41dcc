"""What the console's web server and a desk's share. It needs uvicorn, which is optional."""

import socket
from pathlib import Path
from typing import Any

import uvicorn

from edge.errors import InkgateError

SHUTDOWN_S = 3  # how long a stopping server waits for the requests under way


def server_config(app: Any, certificate: Path | None, key: Path | None, **options: Any) -> uvicorn.Config:
    """Quiet settings for an ASGI application, with its TLS files loaded. `options` are uvicorn's."""
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_S,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        **options,
    )
    try:
        config.load()
    except OSError as error:
        raise InkgateError(f"Cannot load {certificate} and {key}: {error}") from error
    return config


def listen(host: str, port: int, tls: bool) -> tuple[socket.socket, str]:
    """Open a listening socket, and return it with its URL. Port 0 takes a free one. Raises InkgateError."""
    is_ipv6 = ":" in host
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InkgateError(f"Cannot listen on {host}:{port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    scheme = "https" if tls else "http"
    url_host = f"[{host}]" if is_ipv6 else host
    return listener, f"{scheme}://{url_host}:{listener.getsockname()[1]}"
