"""The worker process: it claims runs, executes them, and sweeps up after dead workers."""
