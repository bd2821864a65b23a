"""The reference solutions, one module a part, and the lessons that are built around them."""
