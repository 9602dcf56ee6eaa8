"""The HTML report: its templates, style and script."""
