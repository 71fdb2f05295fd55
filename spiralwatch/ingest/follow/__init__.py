"""Following a log file as it is written."""
