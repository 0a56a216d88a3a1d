"""The run: score the warm start, fit, select, gate, export."""
