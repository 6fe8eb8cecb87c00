"""Studies of several arms or outcomes, and power averaged over what is not known."""
