"""Reading, declaring, importing and removing schedules."""
