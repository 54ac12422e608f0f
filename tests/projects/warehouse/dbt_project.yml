# Every lifecycle, for comparing with dbt. The var `day` says how much has happened: 1, 2 or 3.
name: warehouse
profile: warehouse
vars:
  day: 1
seeds:
  warehouse:
    typed:
      +delimiter: ";"
      +quote_columns: false
      +column_types: {code: varchar(8), amount: "numeric(30,6)", big: bigint}
models:
  warehouse:
    +persist_docs: {relation: true, columns: true}
