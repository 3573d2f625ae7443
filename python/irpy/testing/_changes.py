"""Which functions a pass has left as they were, with all that they refer to. Those need no check."""

import re
from collections import defaultdict

_NAME = r'@"[^"]*"|@[-\w.$]+'
_GLOBAL = re.compile(_NAME)
# Strings are matched so that nothing in one is taken for a reference.
_REFERENCE = re.compile(rf'({_NAME}|"[^"]*"|[#!]\d+)')
_ENTITY = re.compile(r"^(?:define [^\n]*\n(?:[^}\n][^\n]*\n|\n)*|[^;\n][^\n]*)", re.MULTILINE)
# What any function may depend on, without naming it.
_SETTING = "setting"
_CONSTRUCTORS = "@llvm.global_ctors"


def _entities(text: str) -> dict[str, str]:
    """The text of each global, attribute group and metadata node, by the word that refers to it."""
    entities = {_SETTING: ""}
    for entity in _ENTITY.findall(text):
        if entity.startswith(("define", "declare", "@")) and (name := _GLOBAL.search(entity)):
            entities[name[0]] = entity
        elif entity.startswith(("attributes", "!")):
            key, _, entities[key] = entity.removeprefix("attributes ").partition(" = ")
        elif entity.startswith(("%", "$", "module")):
            entities[_SETTING] += entity
    return entities


def unchanged_functions(before: str, after: str) -> set[str]:
    """From two modules' texts, in which attribute groups and metadata may have other numbers.

    A function whose name needs quotes is never among them.
    """
    old, new = _entities(before), _entities(after)
    names = [key for key in old if key[0] == "@"]
    pending = [(key, key) for key in (*names, _SETTING, _CONSTRUCTORS)]
    users: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list, {pair: [] for pair in pending})
    changed, forward, backward = [], dict[str, str](), dict[str, str]()
    while pending:
        one, other = pair = pending.pop()
        parts, other_parts = _REFERENCE.split(old.get(one, "")), _REFERENCE.split(new.get(other, ""))
        # Two distinct nodes may have one text, so each must keep its partner.
        is_crossed = forward.setdefault(one, other) != other or backward.setdefault(other, one) != one
        if is_crossed or parts[::2] != other_parts[::2]:
            changed.append(pair)
            continue
        for used in zip(parts[1::2], other_parts[1::2], strict=True):
            if used[0] != used[1] and not (used[0][0] == used[1][0] and used[0][0] in "#!"):
                changed.append(pair)
            elif used != pair and used[0][0] != '"':
                if used not in users:
                    pending.append(used)
                users[used].append(pair)
    affected = set(changed)
    while changed:
        fresh = set(users[changed.pop()]) - affected
        affected |= fresh
        changed += fresh
    if (_SETTING, _SETTING) in affected or (_CONSTRUCTORS, _CONSTRUCTORS) in affected:
        return set()
    # An unnamed function has a number in the text, which is no name.
    return {key[1:] for key in names if (key, key) not in affected and key[1] not in '"0123456789'}
