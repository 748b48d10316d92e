"""What is learned about a column before it has a table: its bins, its levels and their encodings."""
