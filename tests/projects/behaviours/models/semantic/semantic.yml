models:
  - name: calendar
    time_spine: {standard_granularity_column: date_day}
    columns:
      - {name: date_day, granularity: day}

semantic_models:
  - name: order_facts
    model: ref('orders')
    defaults: {agg_time_dimension: updated_at}
    entities:
      - {name: order_key, type: primary, expr: id}
    dimensions:
      - {name: updated_at, type: time, type_params: {time_granularity: day}}
      - {name: status, type: categorical}
    measures:
      - {name: amount, agg: sum}
      - {name: order_count, agg: sum, expr: "1", create_metric: true}

metrics:
  - name: order_total
    label: Order total
    type: simple
    type_params: {measure: amount}
    filter: "{{ Dimension('order_key__status') }} != 'returned'"
  - name: order_average
    label: Average order
    type: ratio
    type_params: {numerator: order_total, denominator: order_count}

saved_queries:
  - name: daily_totals
    query_params:
      metrics: [order_total]
      group_by: ["TimeDimension('metric_time', 'day')"]
    exports:
      - name: daily_totals_table
        config: {export_as: table}
