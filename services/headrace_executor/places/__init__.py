"""Where files are: uploaded to Headrace, on S3 or on SFTP. `opening.py` gives a path's place."""
