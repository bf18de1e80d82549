"""Running programs, on the host or in the sandbox."""
