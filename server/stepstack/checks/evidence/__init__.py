"""Measures what the tests prove about a change: which it fixes, and which lines they ran."""
