"""C types, as a compiler describes them in DWARF."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

Die = Any
"""One of pyelftools' debugging information entries."""

_QUALIFIERS = {"DW_TAG_volatile_type", "DW_TAG_restrict_type", "DW_TAG_atomic_type"}
_POINTERS = {
    "DW_TAG_pointer_type": "*",
    "DW_TAG_reference_type": "&",
    "DW_TAG_rvalue_reference_type": "&&",
}
_STRUCTS = {"DW_TAG_structure_type", "DW_TAG_class_type"}
# By DW_ATE_* encoding.
_FAMILIES = {3: "complex", 4: "float", 5: "int", 6: "int", 7: "uint", 8: "uint", 16: "uint"}
_BOOLEAN = 2
_PASSED_BY_REFERENCE = 4
_DTYPES = {
    *(f"{family}{bits}" for family in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float16", "float32", "float64", "complex64", "complex128"),
}


@dataclass(frozen=True)
class Member:
    name: str
    offset_bytes: int
    type: "CType"


@dataclass(frozen=True)
class CType:
    kind: Literal["void", "number", "pointer", "array", "struct", "opaque"]
    """`opaque` is what NumPy cannot describe: a union, a function, an undefined struct."""
    spelling: str
    """As the user wrote it, for messages."""
    size_bytes: int = 0
    dtype: str = ""
    """The NumPy or ml-dtypes name of a number."""
    target: "CType | None" = None
    """What a pointer points to, or an array's element."""
    count: int = 0
    """An array's elements, over all its dimensions."""
    members: tuple[Member, ...] = ()
    const: bool = False
    by_value: bool = True
    """False for a type that C would pass differently: a vector, a class with a constructor."""

    @property
    def element(self) -> "CType":
        """The type itself, or the innermost element of an array."""
        return self.target.element if self.kind == "array" and self.target else self

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "CType":
        """The reverse of `dataclasses.asdict`."""
        members = (Member(**m | {"type": cls.from_dict(m["type"])}) for m in fields["members"])
        target = fields["target"] and cls.from_dict(fields["target"])
        return cls(**{**fields, "members": tuple(members), "target": target})


VOID = CType("void", "void")


def attribute(die: Die, name: str, default: Any = None) -> Any:
    found = die.attributes.get(f"DW_AT_{name}")
    if found is None:
        return default
    return found.value.decode(errors="replace") if isinstance(found.value, bytes) else found.value


def follow(die: Die, name: str = "type") -> Die | None:
    key = f"DW_AT_{name}"
    return die.get_DIE_from_attribute(key) if key in die.attributes else None


def children(die: Die, tag: str) -> list[Die]:
    return [child for child in die.iter_children() if child.tag == f"DW_TAG_{tag}"]


class TypeReader:
    def __init__(self, named_dtypes: Mapping[str, str]) -> None:
        self._named_dtypes = {"__bf16": "bfloat16", **named_dtypes}

    def read(self, die: Die | None, nested: bool = False) -> CType:
        """`nested` is for members, whose pointers are not followed: they may form a cycle."""
        if die is None:
            return VOID
        name = attribute(die, "name", "")
        size_bytes = attribute(die, "byte_size", 0)
        if die.tag == "DW_TAG_typedef":
            named = dataclasses.replace(self.read(follow(die), nested), spelling=name)
            if name in self._named_dtypes:
                return CType("number", name, named.size_bytes, self._named_dtypes[name])
            return named
        if name in self._named_dtypes:
            return CType("number", name, size_bytes, self._named_dtypes[name])
        if die.tag in _QUALIFIERS:
            return self.read(follow(die), nested)
        if die.tag == "DW_TAG_const_type":
            plain = self.read(follow(die), nested)
            spelling = plain.spelling if plain.kind == "pointer" else f"const {plain.spelling}"
            return dataclasses.replace(plain, spelling=spelling, const=True)
        if die.tag in _POINTERS:
            target = VOID if nested else self.read(follow(die))
            spelling = f"{target.spelling} {_POINTERS[die.tag]}".replace("* *", "**")
            return CType("pointer", spelling, die.cu["address_size"], target=target)
        if die.tag == "DW_TAG_enumeration_type" and (underlying := follow(die)):
            return dataclasses.replace(self.read(underlying), spelling=name or "enum")
        if die.tag == "DW_TAG_base_type":
            return _number(name, attribute(die, "encoding"), size_bytes)
        if die.tag == "DW_TAG_array_type":
            return self._array(die, nested)
        if die.tag in _STRUCTS and not attribute(die, "declaration"):
            members = tuple(self._members(die))
            plain_data = attribute(die, "calling_convention") != _PASSED_BY_REFERENCE
            if all(member.offset_bytes >= 0 for member in members):
                spelling = name or "struct"
                return CType("struct", spelling, size_bytes, members=members, by_value=plain_data)
        return CType("opaque", name or die.tag.split("_")[2], size_bytes, by_value=False)

    def _array(self, die: Die, nested: bool) -> CType:
        element = self.read(follow(die), nested)
        lengths = [_length(subrange) for subrange in children(die, "subrange_type")]
        count = math.prod(lengths)
        return CType(
            "array",
            element.spelling + "".join(f"[{length or ''}]" for length in lengths),
            count * element.size_bytes,
            target=element,
            count=count,
            const=element.const,
            by_value=not attribute(die, "GNU_vector"),
        )

    def _members(self, die: Die) -> Iterator[Member]:
        """A bit field has no offset in bytes, and gets -1."""
        for child in die.iter_children():
            if child.tag not in ("DW_TAG_member", "DW_TAG_inheritance"):
                continue
            if attribute(child, "declaration"):
                continue  # a static member
            offset = attribute(child, "data_member_location", 0)
            placed = isinstance(offset, int) and not attribute(child, "bit_size")
            member = self.read(follow(child), nested=True)
            if child.tag == "DW_TAG_inheritance" and member.kind == "struct" and placed:
                for inherited in member.members:
                    moved = offset + inherited.offset_bytes
                    yield dataclasses.replace(inherited, offset_bytes=moved)
            else:
                name = attribute(child, "name", "")
                yield Member(name, offset if placed else -1, member)


def _number(name: str, encoding: int, size_bytes: int) -> CType:
    if encoding == _BOOLEAN:
        return CType("number", name, size_bytes, "bool")
    dtype = f"{_FAMILIES.get(encoding)}{8 * size_bytes}"
    if dtype not in _DTYPES:
        return CType("opaque", name, size_bytes, by_value=False)
    return CType("number", name, size_bytes, dtype)


def _length(subrange: Die) -> int:
    """0 for a length that is only known at run time."""
    for name, extra in (("count", 0), ("upper_bound", 1)):
        found = subrange.attributes.get(f"DW_AT_{name}")
        if found and isinstance(found.value, int) and "ref" not in found.form:
            return found.value + extra
    return 0
