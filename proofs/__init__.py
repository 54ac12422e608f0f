"""Outside tools and suites, run unchanged against `rpc-dbt`. Each has a make target."""
