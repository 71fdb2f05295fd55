"""Watches teams of LLM agents, and pages you when one spirals."""
