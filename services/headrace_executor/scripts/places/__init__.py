"""The places where a script can run. Each is a module with one `Place`."""
