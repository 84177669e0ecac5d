"""Outside files in, the two shapes of core out."""
