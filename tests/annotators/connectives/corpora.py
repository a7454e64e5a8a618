"""Small corpora in the PDTB's layout."""

HEADER = ".START \n\n"


def pipe(text, arg1, arg2, connective=None, sense="Comparison.Contrast", fields=None):
    """An annotation line. Each span is given as its text, or as a list of texts."""

    def spans(parts):
        parts = [parts] if isinstance(parts, str) else parts
        return ";".join(f"{text.index(part)}..{text.index(part) + len(part)}" for part in parts)

    values = {0: "Implicit", 7: "but", 8: sense, 14: spans(arg1), 20: spans(arg2)}
    if connective:
        values |= {
            0: "Explicit",
            1: spans(connective),
            7: connective.lower() if isinstance(connective, str) else "",
        }
    return "|".join((values | (fields or {})).get(at, "") for at in range(34))


def write_article(root, name, text, lines, encoding="latin-1", folder="gold"):
    for kind, data in (("raw", text.encode(encoding)), (folder, "\n".join([*lines, ""]).encode())):
        (root / kind / "00").mkdir(parents=True, exist_ok=True)
        (root / kind / "00" / name).write_bytes(data)
    return root
