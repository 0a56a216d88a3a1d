"""Users' files: rows, tables, chat messages, and a subpackage for each job's formats."""
