"""The target: the tables of the replica, and the position that is stored beside them."""
