"""Models: a provider's API, any OpenAI-compatible server, or one embedded in this process."""
