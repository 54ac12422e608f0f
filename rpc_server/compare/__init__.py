"""`rpc-server compare`: shows whether dbt-core and this server make the same of a project."""
