"""A document to text, JSON, Markdown, HTML or SARIF."""
