"""The weak-to-strong loop, and what its stages work on."""
