"""What happens in a conversation between model calls: turns, steers, questions and summaries."""
