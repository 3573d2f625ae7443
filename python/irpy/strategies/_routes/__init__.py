"""Trips of a pointer: from an object, by several hops, to an access that is right or, once, wrong."""
