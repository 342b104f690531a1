"""What the driver needs from the operating system: processes, threads, power, services and HTTP."""
