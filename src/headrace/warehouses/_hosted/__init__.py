"""What the warehouses that run through a dbt adapter plugin share. It is not itself one."""
