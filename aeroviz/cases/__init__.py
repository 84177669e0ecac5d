"""A region and its data: the recipe, the cached store and what is derived from them."""
