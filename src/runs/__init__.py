"""One run: its record, the objects built from it, starting, resuming, scoring again and exporting."""
