macros:
  - name: who
    description: Says whose macro this is.
