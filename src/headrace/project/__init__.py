"""dbt_project.yml, profiles, vars and file discovery."""
