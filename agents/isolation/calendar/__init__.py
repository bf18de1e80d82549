"""Reading and rewriting iCalendar data, in which a stranger's invitation can ask for endless work."""
