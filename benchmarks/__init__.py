"""AeroViz beside the usual way. See docs/benchmarks.md."""
