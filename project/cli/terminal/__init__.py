"""What the interactive subcommands share: calling the API, following runs and printing."""
