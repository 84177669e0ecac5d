"""Mends Panel 1.9's queue of messages to a browser, which can strand the last one.

A sender that finishes clears the queue's flag even if a message joined while it was writing. That
message's own sender then finds no flag and gives up, and the page waits for ever.
"""

from bokeh.document import Document
from panel.io import document as panel_document

_panels_sender = panel_document._dispatch_msgs


async def _send_all(document: Document) -> None:
    if document in panel_document._WRITE_MSGS:
        panel_document._WRITE_BLOCK[document] = True
    await _panels_sender(document)


def mend_outbox() -> None:
    panel_document._dispatch_msgs = _send_all
