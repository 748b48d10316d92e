"""The HTTP service and its web page: a front end that stores files, runs the library in workers, and scores."""
