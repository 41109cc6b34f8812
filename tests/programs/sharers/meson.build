# Programs for the sharers tests.
