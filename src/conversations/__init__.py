"""Chat exports, their database, coordinates and pairs."""
