"""Builds a new Python program from a list of requirements, one of them in each step.

A small model cannot plan such a job or write it in one go, but it can write one test and one
small edit. It writes the two apart, so that they agree only if both follow the requirement. The
tests that have passed then guard against every later edit.
"""
