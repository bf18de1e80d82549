"""Reading mail, which strangers write."""
