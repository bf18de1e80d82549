"""Reading strangers' bytes in processes of their own, with limits and in the sandbox."""
