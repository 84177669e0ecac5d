"""A figure as its data, a picture or an animation."""

from aeroviz.export.figure_files import FORMATS

__all__ = ["FORMATS"]
