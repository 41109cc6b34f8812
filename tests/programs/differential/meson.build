# Programs for the differential tests.
