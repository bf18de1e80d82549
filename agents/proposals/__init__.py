"""What becomes of a proposal: its correction, its place in a plan, its action and its outcome."""
