"""`rpc-dbt`: dbt's command line, as a door on the Workspace."""
