# Programs for the wire tests.
