"""Reads Markdown as GitHub would, to see what outside text has turned into."""

import re

from markdown_it import MarkdownIt

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
OWN_HTML = re.compile(r"<details><summary><code>[^<]*</code>[^<]*</summary>|</details>|<br>")
LINKED = re.compile(r"@\w|#\d|://|www\.")


def live_markdown(text):
    """The links, images, mentions and tags in it, and any fence or table row that was broken."""
    live = []
    for block in PARSER.parse(text):
        if block.type == "fence" and block.info not in ("text", "diff", "sh"):
            live.append(block.info)
        for token in [block, *(block.children or [])]:
            if token.type in ("link_open", "image", "s_open"):
                live.append(token.type)
            elif token.type.startswith("html") and not OWN_HTML.fullmatch(token.content.strip()):
                live.append(token.content)
            elif token.type == "text":
                live += LINKED.findall(token.content)
        if block.type == "table_open":
            rows = text.split("\n")[slice(*block.map)]
            live += [row for row in rows if len(re.findall(r"(?<!\\)\|", row)) != rows[1].count("|")]
    return live
