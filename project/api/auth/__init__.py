"""Who is calling the API, what they may do, and how often."""
