"""Recognises secret files and values, and removes the values from text for a model."""

from stepstack.workspace.secrets.redactor import Redactor

__all__ = ["Redactor"]
