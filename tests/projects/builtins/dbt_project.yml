name: builtins_used
profile: warehouse
quoting:
  database: false
