"""A notice on its way to a notification target, in the form that the service takes."""
