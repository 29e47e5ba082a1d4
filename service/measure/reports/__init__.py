"""Self-contained HTML reports. Each extends `base.html`; all text in them is escaped."""
