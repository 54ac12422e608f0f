vars:
  region: global
  level: root_global
  late: "{{ target.name }}_{{ 1 + 1 }}"
  late_ref: "{{ ref('customers') }}"
  statuses: [placed, shipped, returned]
  toolkit:
    region: scoped
  shop_kind: table
