"""How runners reach processes, databases and web servers."""
