"""One module, built with each library.

It has functions of one loop each, with two phis and `GROUPS` groups of add, mul, icmp, select, gep, load,
store and call. In the style "mixed" one operand of each group is a number, and no value has a name. "named"
names every value of a group. In "integers" each instruction that can take a number does.
"""

GROUPS = 24
GROUP_SIZE = 8
FUNCTION_SIZE = GROUPS * GROUP_SIZE + 7
STYLES = ("mixed", "named", "integers")
