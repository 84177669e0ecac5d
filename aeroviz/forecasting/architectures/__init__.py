"""The built-in architectures. Each module lists its own in `ARCHITECTURES`."""
