"""Renders a document as text, JSON, Markdown, HTML or SARIF, and saves and loads report folders."""
