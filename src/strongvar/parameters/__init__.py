"""Every parameter, once. The checks, the flags, the service's schema and the docstrings all come from `table.py`."""
