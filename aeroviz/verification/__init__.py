"""Pairs, sums, scores, intervals, indices and episodes."""
