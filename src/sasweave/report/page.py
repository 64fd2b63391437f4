"""``report.html``: one file, with no script and nothing to fetch."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from html import escape
from itertools import groupby
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from sasweave.findings import Finding
from sasweave.report.storage import Record
from sasweave.report.tasks import Contents

REPORT = "report.html"
_LEADING_TABLES = 3
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def page_text(
    record: Record, contents: Contents, drawings: Mapping[str, str], files: Collection[str]
) -> str:
    """Return the report. `drawings` holds each figure's SVG, and `files` the names to link to."""
    result = record.result
    tables = [
        f'<div class="table"><div>{table._repr_html_()}</div>'
        f"{_formats(f'tables/{table.name}', files)}</div>"
        for table in contents.tables
    ]
    figures = [
        f'<figure style="width: {chart.width}px">{_element("h3", chart.title)}{drawings[key]}'
        f"{_element('figcaption', chart.caption)}{_formats(f'figures/{key}', files)}</figure>"
        for key, chart in contents.figures.items()
    ]
    software = (f"Computed with sasweave {record.version}.", "Lengths are in Å and q is in Å⁻¹.")
    sections = {
        "Findings": "".join(map(_finding, result.findings))
        or f'<p class="clear">{escape(contents.without_findings)}</p>',
        "Results": _side_by_side(tables[:_LEADING_TABLES]),
        "Figures": _side_by_side(figures),
        "Details": _side_by_side(tables[_LEADING_TABLES:]),
        "Reports": _list(
            (_link(f"{part}/{REPORT}", PurePosixPath(part).name) for part in record.parts),
            "reports",
        )
        if record.parts
        else "",
        "Assumptions": "".join(
            _element("h3", heading) + _list(map(escape, sentences))
            for heading, sentences in (*result.assumptions.items(), ("Software", software))
            if sentences
        ),
        "Job": _element("pre", record.job_text or ""),
        "Files": _list(_files(files), "files"),
    }
    sections = {name: body for name, body in sections.items() if body}
    links = "".join(f'<a href="#{name.lower()}">{name}</a>' for name in sections)
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<link rel="icon" href="data:,">',
            _element("title", f"{contents.title} – sasweave"),
            f"<style>\n{Path(__file__).with_suffix('.css').read_text('utf-8')}</style>",
            f"</head>\n<body>\n<header>{_element('h1', contents.title)}",
            f"{_element('p', contents.summary)}<nav>{links}</nav></header>",
            *(
                f'<section id="{name.lower()}"><h2>{name}</h2>\n{body}</section>'
                for name, body in sections.items()
            ),
            "</body>\n</html>\n",
        ]
    )


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>" if text else ""


def _finding(finding: Finding) -> str:
    return (
        f'<div class="finding"><p>{_element("code", finding.code)} {escape(finding.message)}</p>'
        f'<p class="remedy">{escape(finding.remedy)}</p></div>'
    )


def _side_by_side(blocks: list[str]) -> str:
    return '<div class="side-by-side">{}</div>'.format("\n".join(blocks)) if blocks else ""


def _list(items: Iterable[str], kind: str = "plain") -> str:
    return '<ul class="{}">{}</ul>\n'.format(kind, "".join(f"<li>{item}</li>" for item in items))


def _link(name: str, text: str) -> str:
    return f'<a href="{quote(name)}">{escape(text)}</a>'


def _formats(stem: str, files: Iterable[str]) -> str:
    names = (name for name in files if name.rpartition(".")[0] == stem)
    links = (_link(name, name.rpartition(".")[2].upper()) for name in names)
    return f'<p class="formats">{"".join(links)}</p>'


def _files(files: Iterable[str]) -> Iterator[str]:
    """Yield a line of links for each folder, except those whose files are linked to above."""
    paths = sorted(map(PurePosixPath, files), key=lambda path: path.parent)
    for folder, group in groupby(paths, key=lambda path: str(path.parent)):
        if folder not in ("tables", "figures"):
            links = " ".join(_link(str(path), path.name) for path in group)
            yield links if folder == "." else f"{escape(folder)}/ {links}"
