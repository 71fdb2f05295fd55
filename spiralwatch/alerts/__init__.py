"""Alert episodes, and how they reach people."""
