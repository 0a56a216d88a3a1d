"""Plain torch modules and their model folders."""
