"""Reading a CSV file as dbt reads a seed: its layout, its column types and its rows. No warehouse is needed."""
