"""nearkin's own folders and their versions, written whole or not at all."""
