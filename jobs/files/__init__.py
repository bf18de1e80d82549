"""What runs keep in the data folder: workspaces and logs."""
