"""Schedule files: reading, writing and watching them."""
