"""A query's list of candidates to named numbers. A lone pair is a list of one."""
