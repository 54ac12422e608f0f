behaviours:
  target: duckdb
  outputs:
    duckdb:
      type: duckdb
      path: behaviours.duckdb
      threads: 2
    postgres:
      type: postgres
      host: 127.0.0.1
      port: "{{ env_var('BEHAVIOURS_PORT', '5432') | as_number }}"
      user: "{{ env_var('BEHAVIOURS_USER', 'postgres') }}"
      password: "{{ env_var('BEHAVIOURS_PASSWORD', '') }}"
      dbname: "{{ env_var('BEHAVIOURS_DATABASE', 'postgres') }}"
      schema: main
      threads: 2
