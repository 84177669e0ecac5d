"""The files that a figure can be saved as. Each module here has a list, `FORMATS`."""

from aeroviz.export.figure_files import Format
from aeroviz.plots.figure import Figure
from aeroviz.ui.discovery import modules_in


def formats_for(figure: Figure) -> dict[str, Format]:
    """By label, CSV first."""
    found = [each for module in modules_in("formats") for each in module.FORMATS]
    found.sort(key=lambda each: each.label != "CSV")
    return {each.label: each for each in found if each.fits(figure)}
