"""dbt's JSON files, in and out."""
