"""The sub-commands of `stepstack`, grouped by what they do."""
