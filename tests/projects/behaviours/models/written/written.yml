models:
  - name: computed_configs
    config:
      tags: ["{{ var('region') }}"]
      meta: {folded: "{{ true or var('unset') }}", level: "{{ var('level') }}"}
      latest_version_pointer: {enabled: false}

unit_tests:
  - name: plain_calls_keep_rows
    model: two_plain_calls
    overrides: {vars: {region: north}}
    given:
      - input: ref('raw_customers')
      - {input: "ref('customers')", format: sql, rows: select 1 as id}
    expect:
      rows: [{id: 1}]
