# Keep passwords out of this file: write "{{ env_var('DBT_ENV_SECRET_PASSWORD') }}" instead.
"PROFILE_NAME":
  target: dev
  outputs:
    dev:
      type: duckdb
      path: dev.duckdb
      threads: 4
