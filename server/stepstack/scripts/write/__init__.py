"""From a request to a script that has been checked against the repository, and tried."""
