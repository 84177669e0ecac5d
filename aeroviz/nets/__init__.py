"""Plain torch modules, one file each."""
