"""The files that people read: a spreadsheet, and a page to print."""
