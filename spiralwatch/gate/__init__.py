"""The write gate: an MCP proxy in front of a memory server. It needs the extra `gate`."""
