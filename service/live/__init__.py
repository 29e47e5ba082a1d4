"""The running workbench: streams, their pipeline, and what dashboards are told."""
