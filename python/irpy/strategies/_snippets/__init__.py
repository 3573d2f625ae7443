"""Very many small functions, each dense in one theme.

A rewrite fires on one shape among tens of thousands, and in a large program its result may be hidden.
Snippets are written as text, at a fraction of a program's cost, and have no guards: one may be undefined for
some inputs.
"""
