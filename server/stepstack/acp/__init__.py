"""Serves the Agent Client Protocol (ACP), which Zed and the JetBrains IDEs speak."""
