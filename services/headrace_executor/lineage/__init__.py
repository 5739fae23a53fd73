"""What an attempt has read and written: parsing its SQL, and the message that reports it."""
