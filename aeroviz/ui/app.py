"""The app as a server hands it out: a fresh session and page for each browser."""

import socket
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
import panel as pn

from aeroviz.core.errors import AeroVizError
from aeroviz.core.workspace import Workspace
from aeroviz.plots import theme
from aeroviz.ui.header import LOGO
from aeroviz.ui.resolve import Library
from aeroviz.ui.session import Session
from aeroviz.ui.shell import Shell

LOOPBACK = "127.0.0.1"
USUAL_PORT = 5006
_PAGE = jinja2.Template(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))


@cache
def library_at(workspace: Workspace) -> Library:
    return Library(workspace)


def open_page(library: Library | None = None) -> Any:
    """The page for the browser that is asking. By default the workspace is the current folder."""
    asked = {name: values[-1] for name, values in pn.state.session_args.items()}
    session = Session(library or library_at(Workspace.at()), urlencode(asked))
    document = pn.state.curdoc
    if document is not None:
        document.template = _PAGE
        document.template_variables.update(
            shade=session.state.theme,
            light=theme.LIGHT.css,
            dark=theme.DARK.css,
            font=theme.FONT,
            icon=f"data:image/svg+xml,{quote(LOGO)}",
        )
    return Shell(session).__panel__()


def start_server(
    library: Library,
    *,
    port: int | None,
    browser: bool,
    threaded: bool = False,
) -> Any:
    """Listens on loopback, and takes websockets only from pages that it served itself."""
    port = free_port(port)
    print(f"AeroViz is at http://localhost:{port}/ (Ctrl+C stops it)", flush=True)
    return pn.serve(
        lambda: open_page(library),
        address=LOOPBACK,
        port=port,
        websocket_origin=[f"localhost:{port}", f"{LOOPBACK}:{port}"],
        title="AeroViz",
        show=browser,
        threaded=threaded,
        verbose=False,
        location=False,
    )


def free_port(wanted: int | None) -> int:
    """The port asked for; else the usual one; else, or for 0, any."""
    try:
        with socket.create_server((LOOPBACK, USUAL_PORT if wanted is None else wanted)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        if wanted is None:
            return free_port(0)
        raise AeroVizError(f"port {wanted} cannot be used ({error}): try another --port") from error
