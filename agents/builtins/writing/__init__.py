"""The jobs that write a task's prompt or an SQL query."""
