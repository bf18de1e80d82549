"""The console's pages, with a module for each, and the parts that they show."""
