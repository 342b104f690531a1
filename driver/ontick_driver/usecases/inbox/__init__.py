"""Reading and answering the inbox, and trusting commits."""
