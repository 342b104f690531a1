"""What the app's tray, lists and forms show."""
