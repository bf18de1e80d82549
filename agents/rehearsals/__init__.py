"""Trying a change on a task's past runs: another prompt, a cheaper model, or a script."""
