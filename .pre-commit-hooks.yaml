- id: rpc-server-check
  name: rpc-server check
  description: Find the mistakes in a dbt project, without building it.
  entry: rpc-server check
  language: python
  files: \.(sql|ya?ml|csv|py|md|j2|jinja2?)$
  # An edit can break a file that it does not touch, so the whole project is checked.
  pass_filenames: false
