"""A driver as a whole process: wiring it up, serving, waiting in the foreground, and housekeeping."""
