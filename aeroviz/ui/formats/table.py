"""A figure's data, for a spreadsheet."""

from aeroviz.ui.formats import Format

# Without the byte-order mark, Excel misreads Chinese names and units.
FORMATS = [Format("CSV", ".csv", lambda figure: figure.csv().encode("utf-8-sig"))]
