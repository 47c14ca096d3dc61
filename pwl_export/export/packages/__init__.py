"""An export wrapped for another tool: a firmware library, or a dbt project's files."""
