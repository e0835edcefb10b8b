collect_ignore_glob = ["*.py"]  # a maker runs only with the release whose files it records
