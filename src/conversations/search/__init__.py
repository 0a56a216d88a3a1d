"""Finding messages by their meaning and by their words."""
