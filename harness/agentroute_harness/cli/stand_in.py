"""`agentroute stand-in`."""

from __future__ import annotations

from contextlib import suppress

import click


@click.command("stand-in")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="With 0, any free port."
)
def stand_in(port: int) -> None:
    """Serve the tutorial's stand-in for a model. It follows three fixed rules, and needs no key."""
    from ..fakes.tutorial_server import make_server

    try:
        server = make_server(port)
    except OSError as error:
        raise click.UsageError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
        ) from None
    with server, suppress(KeyboardInterrupt):
        click.echo(f"A stand-in for a model is at http://127.0.0.1:{server.server_port}/v1. Ctrl-C stops it.")
        server.serve_forever()
