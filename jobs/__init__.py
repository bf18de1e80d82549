"""Durable work: runs, their lifecycle, workers, tasks and processes. It knows nothing of language models."""
