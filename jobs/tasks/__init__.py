"""What starts a task's runs (schedules and webhooks), and what follows their end."""
