"""How many tasks a real model solves, with Stepstack and without."""
