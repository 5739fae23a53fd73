# demo.py creates both databases, and stores their URLs as secrets.
kind: Connection
name: nycflights13   # the source
url: ${secret.nycflights13_url}
---
kind: Connection
name: flights        # the warehouse
url: ${secret.flights_url}
