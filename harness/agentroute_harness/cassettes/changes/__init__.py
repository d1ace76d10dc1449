"""What recorded tools and functions change in their deps and arguments, which a replay changes again."""
