"""Noticing the files that schedules watch. Only a driver with such a schedule imports this."""
