"""BigQuery, as a dialect with no connection."""
