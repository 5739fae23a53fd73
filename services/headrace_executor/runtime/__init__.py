"""What every runner is given: its context, the api, files and the machine's cache."""
