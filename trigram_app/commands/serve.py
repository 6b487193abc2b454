"""The command that serves the search page."""

import logging
import socket

import click

import whoosh_trigram as wt
from trigram_app import options
from trigram_app.output import say
from trigram_index.base.errors import missing_extra

_THREADS = 8


@click.command()
@options.index
@click.option("--host", default="127.0.0.1", help="The address to listen on. Default: loopback.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    metavar="N",
    help="Default: 8000; 0 takes a free one.",
)
@click.option(
    "--allow-host", "names", multiple=True, metavar="NAME", help="A further name to answer to."
)
@click.option("--edit", is_flag=True, help="Let the page correct categories. Loopback only.")
@click.option("--originals", is_flag=True, help="Offer documents' own files to other machines too.")
def serve(
    folder: str, host: str, port: int, names: tuple[str, ...], edit: bool, originals: bool
) -> None:
    """Serve a search page, and JSON at /api/search. Whoever can reach it can read the index."""
    with missing_extra("serve"):
        import waitress

        from trigram_app.web.app import LOOPBACK_NAMES, create_app
        from trigram_app.web.editing import MOST_FORM_BYTES, is_loopback

    local = not names and (host == "localhost" or is_loopback(host))
    if edit and not local:
        raise click.UsageError(
            "--edit is for this machine only, since the page has no passwords: "
            "leave out --host and --allow-host."
        )
    with wt.open_dir(folder, readonly=True).searcher() as searcher:
        wt.find(searcher, 'a OR "a b" OR b*')  # So that no request waits for kernels to load.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listening = socket.create_server((host, port), family=family)
    shown = f"[{host}]" if ":" in host else host
    host_names = [shown, socket.gethostname()] if host in ("0.0.0.0", "::") else [shown]
    app = create_app(
        folder, [*LOOPBACK_NAMES, *host_names, *names], edit=edit, originals=originals or local
    )
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = waitress.create_server(
        app, sockets=[listening], threads=_THREADS, max_request_body_size=MOST_FORM_BYTES
    )
    say(f"Serving on http://{host_names[-1]}:{listening.getsockname()[1]}/")
    server.run()
