"""Claude Code agent teams: live from hooks, and recorded in transcripts and inboxes."""
