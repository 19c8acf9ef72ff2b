name: "PROJECT_NAME"
version: "1.0.0"
profile: "PROFILE_NAME"

clean-targets: [target, dbt_packages]

models:
  "PROJECT_NAME":
    staging:
      +materialized: view
    marts:
      +materialized: table
