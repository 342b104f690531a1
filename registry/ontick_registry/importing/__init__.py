"""Reading schedules that were written for something else, or in a project file."""
