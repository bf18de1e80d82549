"""The `agent_cli` job, with a module for each program that it can run."""
