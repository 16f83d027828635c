"""Running debates between LLM agents, their data and their scores."""
