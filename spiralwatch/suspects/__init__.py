"""What a mission's text suggests that a retraction left behind. It is worked out on read, and raises no alert."""
