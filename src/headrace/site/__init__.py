"""The docs site: one HTML file that holds its code (web/) and the project's data."""
