"""The experimenter's page: an ordinary client with a web server."""
