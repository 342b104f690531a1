"""The tray app. Only this package imports Qt."""
