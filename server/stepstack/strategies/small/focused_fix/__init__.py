"""Focused fixes: a small model's first attempts at failing tests, one statement or body each.

Given whole functions to fix, such a model tends to write them out again unchanged. No one way of
asking prevents that, but each of these succeeds where others fail:

- correct: it is told that a statement is wrong, and its answer is begun for it;
- refill: a condition is blanked, so that there is nothing to copy;
- explain: it says why the test fails before it writes the statement;
- review: it says what is wrong with a whole function, and then corrects it;
- restate: it says what a function is for, and then writes it anew;
- write: its answer is begun with the signature of a function whose body it does not see;
- outline: it says how that function will work before it writes it.

One more kind, found, asks no model: it is the only small edit with which the tests pass.
"""
