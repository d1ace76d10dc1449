"""What an agent keeps between runs, and how much of it is sent."""
