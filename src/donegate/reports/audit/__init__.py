"""What agents did and claimed, told from their transcripts."""
