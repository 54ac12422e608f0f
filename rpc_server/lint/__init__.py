"""The door for sqlfluff: a templater that renders a project's files as dbt would."""
