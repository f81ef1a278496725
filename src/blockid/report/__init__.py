"""Style, tables, provenance and widgets: how any paper's records appear on a page."""
