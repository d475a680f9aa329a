"""Models: any OpenAI-compatible endpoint, or one embedded in this process."""
