"""Settings, trust and wiring: start, resume, undo."""
