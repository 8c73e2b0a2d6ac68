"""What an agent did, in words that are the same for every agent."""
