"""Station tables and station lists: one reader, and a small description of each network."""

from aeroviz.readers.tables.reader import read_table

__all__ = ["read_table"]
