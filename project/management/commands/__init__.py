"""The subcommands of `nightcrew`, with a module for each."""
