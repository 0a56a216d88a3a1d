"""Reading users' files, and writing ours whole or not at all."""
