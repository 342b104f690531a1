"""The filter through which a confined run reaches its named hosts. `filter` is the way in."""
