"""Faults that only a busy server shows."""

from bokeh.core.properties import validate
from bokeh.core.serialization import Serializer
from bokeh.document import Document
from bokeh.models import ImportedStyleSheet, Scatter
from panel.io.state import set_curdoc

from aeroviz.core.workspace import Workspace
from aeroviz.ui.app import open_page
from aeroviz.ui.resolve import Library
from tests.support.small_case import make_case


def test_colours_are_sent_right_while_another_thread_has_validation_off():
    glyph = Scatter(fill_color={"field": "c"})
    with validate(False):
        sent = Serializer().encode(glyph)["attributes"]["fill_color"]
    assert sent == {"type": "field", "field": "c"}


def test_a_session_made_without_its_page_asks_no_other_host(tmp_path):
    make_case(tmp_path)
    with set_curdoc(document := Document()):
        root = open_page(Library(Workspace.at(tmp_path))).get_root(document)
    urls = [sheet.url for sheet in root.select({"type": ImportedStyleSheet})]
    assert urls
    assert not [url for url in urls if "//" in url]
