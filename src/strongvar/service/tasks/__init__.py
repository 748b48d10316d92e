"""What worker processes do. Each function takes and gives plain data, and calls the library for all else."""
