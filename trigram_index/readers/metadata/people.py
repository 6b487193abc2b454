"""Senders and recipients, each as ``Name <address>``."""

import re
from collections.abc import Callable, Mapping

# Python's own parsers give nothing for a whole list if one entry is malformed, as many are.
_ENTRY = re.compile(r"""(?:"(?:[^"\\]|\\.)*+"|\([^()]*+\)|<[^<>]*+>|\\.|[^,;])++""")
_GROUP = re.compile(r"""^[^"<(@:]*+:""")
_BRACKETED = re.compile(r"<([^<>]*+)>|\[mailto:([^\[\]]*+)\]")
_ADDRESS = re.compile(r"""(?<![^\s<>()"',:])[^\s<>()",:@]++@[^\s<>()",]++""")
# Mailman hides an address with "at" in the list's language.
_ARCHIVED = re.compile(
    r"^([!-?A-~]+) (?:at(?= \S+$)|[^\s@]+(?= \S+ \()) ([\w-]+(?:\.[\w-]+)+)(?= \(|$)"
)
_COMMENT = re.compile(r"\((?:[^()\\]|\\.)*+\)")
_ROUTE = re.compile(r"^@[^:]*:")
_PARTICLE = re.compile(r"(?i)^(?:(?:van|von|de[rnl]?|della|d[iau]|l[ae]|te[rn]|[ae]l|bin) )+")


def mailbox(name: str, address: str) -> str:
    name, address = " ".join(name.split()).strip("\"'<> "), address.strip().strip("'")
    both = name and address and name.casefold() != address.casefold()
    return (f"{name} <{address}>" if both else address or name).encode(errors="replace").decode()


def mailboxes(text: str, decode: Callable[[str], str] = str) -> list[str]:
    """Those in a header or a cell. `decode` is applied to each name.

    >>> mailboxes("Ruiz, Ana <ana@example.org>; bo@example.org (Bo)")
    ['Ruiz, Ana <ana@example.org>', 'Bo <bo@example.org>']
    """
    people: list[str] = []
    surname = ""  # What came before a comma with no address may be part of the next name.
    for match in _ENTRY.finditer(text):
        entry = _ARCHIVED.sub(r"\1@\2", _GROUP.sub("", " ".join(match[0].split())).strip())
        name, address = entry, ""
        if found := [*_BRACKETED.finditer(entry)][-1:] or [*_ADDRESS.finditer(entry)]:
            start, end = found[0].span()
            name, address = entry[:start] + entry[end:], found[0][found[0].lastindex or 0]
        if "@" in address:  # RFC 5322 allows comments, a route and spaces around dots in one.
            address = re.sub(r" ?([.@]) ?", r"\1", _ROUTE.sub("", _COMMENT.sub("", address)))
        name = name.strip()
        name = name[1:-1] if name[:1] + name[-1:] == "()" else name
        name = decode(re.sub(r'\\(.)|"', r"\1", name))
        if surname and name and not entry.startswith('"'):
            name = f"{surname}, {name}"
        elif surname:
            people.append(mailbox(surname, ""))
        surname = ""
        is_surname = len(_PARTICLE.sub("", name).split()) == 1
        if not address and is_surname and text[match.end() : match.end() + 1] == ",":
            surname = name
        else:
            people.append(mailbox(name, address))
    return list(dict.fromkeys(filter(None, [*people, mailbox(surname, "")])))


def people_in(cell: object) -> list[str]:
    """A record's cell may be a text, an object with a name and an address, or a list of those."""
    if isinstance(cell, list):
        return [person for item in cell for person in people_in(item)]
    if isinstance(cell, Mapping):
        name, address = cell.get("name"), cell.get("email") or cell.get("address")
        return list(filter(None, [mailbox(str(name or ""), str(address or ""))]))
    return [] if cell is None else mailboxes(str(cell))
