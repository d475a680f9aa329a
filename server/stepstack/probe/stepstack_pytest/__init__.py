"""A pytest plugin that runs in the project's own Python. PYTEST_DONT_REWRITE"""
