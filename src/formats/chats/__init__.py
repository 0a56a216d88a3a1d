"""Chat exports, with a file for each kind."""
