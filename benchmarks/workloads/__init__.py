"""Modules that are built alike with each library.

The mixed loop has functions of one loop each, with two phis and `GROUPS` groups of add, mul, icmp, select,
gep, load, store and call. In the style "mixed" one operand of each group is a number, and no value has a
name. "named" names every value of a group. In "integers" each instruction that can take a number does.

The other `KINDS` have functions of `GROUPS` groups too. Each library builds them in its own usual way, so
llvmlite keeps a variable in a stack slot, and finds an intrinsic with `declare_intrinsic`.
"""

GROUPS = 24
GROUP_SIZE = 8
FUNCTION_SIZE = GROUPS * GROUP_SIZE + 7
STYLES = ("mixed", "named", "integers")
KINDS = ("mixed", "blocks", "structs", "variables", "floats", "intrinsics")
