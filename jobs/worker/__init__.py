"""What a job works with while it runs: its attempt, the database threads and the worker's lease."""
