"""Sources that may do more than the interpreter sees, and of which nothing can therefore be concluded."""

import irpy

_CAPTURING = frozenset({("store", 0), ("ptrtoint", 0), ("ret", 0)})


def may_break_a_promise(function: irpy.Function) -> bool:
    """Whether it visibly does what its attributes forbid, where the interpreter would not notice. Its
    behaviour may then be undefined, which explains anything."""

    def derived(pointer: irpy.Value) -> list[irpy.Value]:
        found, seen = [pointer], {pointer}
        for value in found:
            steps = (it for it in value.users if isinstance(it, irpy.GetElementPtr | irpy.Phi | irpy.Select))
            found += (fresh := [it for it in dict.fromkeys(steps) if it not in seen])
            seen.update(fresh)
        return found

    def uses(pointer: irpy.Value) -> set[str]:
        pairs = ((use.user, use.index) for value in derived(pointer) for use in value.uses)
        return {
            "capture" if (user.opcode, index) in _CAPTURING else user.opcode
            for user, index in pairs
            if isinstance(user, irpy.Instruction)
        }

    effects = next((it for it in function.attributes if it.startswith("memory(")), "readwrite")
    for parameter in (it for it in function.args if it.type.is_pointer):
        done, attributes = uses(parameter), parameter.attributes
        may_write = "write" in effects and attributes.isdisjoint({"readonly", "readnone"})
        may_read = "read" in effects and attributes.isdisjoint({"writeonly", "readnone"})
        allowed = {"store": may_write, "load": may_read, "capture": "captures(none)" not in attributes}
        if not all(allowed.get(action, True) for action in done):
            return True
    slots = (inst for inst in function.instructions if isinstance(inst, irpy.Alloca))
    returned = (user for slot in slots for value in derived(slot) for user in value.users)
    is_promised = any(it.startswith("dereferenceable") for it in function.return_attributes)
    return is_promised and any(isinstance(user, irpy.Return) for user in returned)


def reads_padding(function: irpy.Function) -> bool:
    """Whether it stores a type such as `i12` and loads another from there. The spare bits are unspecified."""
    stores = (inst for inst in function.instructions if isinstance(inst, irpy.Store))
    padded = {(it.pointer, it.value.type) for it in stores if it.value.type.primitive_size_in_bits % 8}
    return any(isinstance(it, irpy.Load) and it.type != ty for pointer, ty in padded for it in pointer.users)
