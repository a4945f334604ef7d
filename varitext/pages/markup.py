"""Self-contained HTML pages. Every string is escaped, unless `element` made it."""

import html
import re
from collections.abc import Iterable, Sequence

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # XML cannot hold these.
_FOLDERS = re.compile(r"""(?:file://|(?<![^\s"'=(\[]))(?:[A-Za-z]:)?[/\\]+(?:(?:(?!\s[/\\])[^/\\\n"])+[/\\]+)+""")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
body { margin: 0; background: #f6f7f9; color: #1c2430; font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 1080px; margin: auto; padding: 16px 20px 48px; overflow-wrap: anywhere; }
h1 { font-size: 26px; margin: 16px 0 4px; } h2 { font-size: 19px; margin: 0 0 4px; } h3 { font-size: 15px; }
section { background: #fff; border: 1px solid #e1e5ea; border-radius: 8px; padding: 20px; margin-top: 16px; }
p { margin: 4px 0 12px; } .note { color: #5a6675; }
svg { display: block; max-width: 100%; height: auto; }
.row { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 420px), 1fr)); gap: 16px 24px; }
.table { overflow-x: auto; margin: 8px 0; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { text-align: start; vertical-align: top; padding: 6px 10px; border-bottom: 1px solid #e9ecf0; }
th { color: #5a6675; font-size: 13px; font-weight: 600; overflow-wrap: normal; }
td { min-width: 6.5em; } .number { text-align: end; } td.number { white-space: nowrap; min-width: 0; }
pre, code { font: 13px/1.5 ui-monospace, monospace; white-space: pre-wrap; }
pre { background: #f6f7f9; padding: 12px; border-radius: 6px; }
"""


class Markup(str):
    """HTML or SVG that is safe to put into a page as it is."""


def escape(value: object) -> Markup:
    return value if isinstance(value, Markup) else Markup(html.escape(_CONTROL.sub("\ufffd", str(value))))


def without_folders(text: str) -> str:
    """Absolute paths cut down to their last name. A page is passed on, and folders tell of people and projects."""
    return _FOLDERS.sub("", text)


def element(tag: str, /, *children: object, **attributes: object) -> Markup:
    """`element("p", text, class_="note")`. An underscore in an attribute's name is a hyphen; None is left out."""
    given = "".join(
        f' {name.strip("_").replace("_", "-")}="{escape(round(value, 2) if isinstance(value, float) else str(value))}"'
        for name, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{tag}{given}>{''.join(escape(child) for child in children if child is not None)}</{tag}>")


def section(heading: str, *children: object) -> Markup:
    return element("section", element("h2", heading), *children)


def note(*children: object) -> Markup:
    return element("p", *children, class_="note")


def side_by_side(*children: object) -> Markup:
    return element("div", *children, class_="row")


def table(header: Sequence[object], rows: Iterable[Sequence[object]], text_columns: int = 1) -> Markup:
    """The columns after the first `text_columns` are aligned as numbers."""

    def line(tag: str, cells: Sequence[object]) -> Markup:
        kinds = [None if column < text_columns else "number" for column in range(len(cells))]
        return element("tr", *(element(tag, cell, class_=kind) for cell, kind in zip(cells, kinds, strict=True)))

    body = element("tbody", *(line("td", row) for row in rows))
    return element("div", element("table", element("thead", line("th", header)), body), class_="table")


def page(title: str, *children: object, style: str = "") -> str:
    """A whole document, to be saved as UTF-8. It may run no script and fetch nothing. `style` is more CSS."""
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{element('title', title)}<style>{_STYLE}{style}</style></head>\n"
        f"<body>{element('main', element('h1', title), *children)}</body></html>\n"
    )
