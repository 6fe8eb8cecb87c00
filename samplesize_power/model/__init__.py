"""The grammar that every model shares, and the making of a plan."""
