"""All that knows of language models: conversations, the agent loop, tools and sub-agents."""
