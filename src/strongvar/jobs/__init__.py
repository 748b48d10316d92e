"""A fit from start to finish, as the command and the service run it: split, fit, report and write."""
